"""Why a picture gives no kernels, and what the user can do about it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from grainsort.errors import InputError


@dataclass(frozen=True)
class Problem:
    """Why a picture has no kernels, and the cure. In a refusal, some may be there uncounted."""

    reason: str
    is_refusal: bool = False


_PLAIN = "a plain, matt backing of another colour, such as black for pale grain"
PATTERNED = Problem(
    "the kernels cannot be told from the backing, which is patterned or hidden under them; "
    f"spread them with gaps on {_PLAIN}",
    is_refusal=True,
)
TOO_ALIKE = Problem(
    f"the kernels cannot be told from the backing, whose colour is too similar; use {_PLAIN}",
    is_refusal=True,
)
BARE = Problem(f"nothing stands out from the backing; if it holds kernels, use {_PLAIN}")
TOO_DARK = Problem("the picture is almost black; if it holds kernels, give it more light")
ONLY_SPECKS = Problem(
    "it shows only specks; if they are kernels, move closer until they are 6 pixels wide or more"
)
ONLY_EDGES = Problem(
    "all that stands out is cut by the picture's edge; keep backing in view around the kernels"
)
ONLY_BLURS = Problem("all that stands out has no sharp edge, like a shadow; check the focus")
ONLY_OTHERS = Problem("it shows only a ruler, a card or the like; lay the kernels beside it")
TINY_PICTURE = Problem("the picture is under 5 pixels wide or high; give a larger one")
NO_LEAF = Problem("no leaf stands out from the backing; use a grey, black or white one")
UNDER_THRESHOLD = Problem(
    "no object passes the line's colours and size limits; use the backing and light of training"
)
OTHER_BACKING = Problem(
    "the model takes its backing for an object; use the backing and light of training",
    is_refusal=True,
)


def report_problems(problems: Mapping[str, Problem], *, found_any: bool) -> list[str]:
    """A warning for each kind of problem. Where nothing else is counted, a refusal is an error."""
    sources = defaultdict(list)
    for source, problem in problems.items():
        sources[problem].append(source)
    warnings = []
    for problem, (first, *others) in sources.items():
        named = f"{first} and {len(others):,} more" if others else first
        if problem.is_refusal and not found_any:
            raise InputError(f"{named}: {problem.reason}")
        verdict = "no count is given for" if problem.is_refusal else "nothing was found in"
        warnings.append(f"{verdict} {named}: {problem.reason}")
    return warnings
