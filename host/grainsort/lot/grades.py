"""Grade limits, which are data: grades.json, and any file of the same form that a user adds."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import cattrs
import platformdirs

from grainsort.data.names import name_key
from grainsort.errors import InputError
from grainsort.lot.shares import Interval

UNDECIDED = "undecided"
MAX_FILE_BYTES = 1_000_000


@dataclass(frozen=True)
class Grade:
    name: str
    at_least: float | None = None
    at_most: float | None = None

    def admits(self, share: float) -> bool:
        return (self.at_least or 0) <= share <= (1 if self.at_most is None else self.at_most)

    @property
    def limit(self) -> float | None:
        return self.at_most if self.at_least is None else self.at_least


@dataclass(frozen=True)
class Standard:
    """Grades by the joint share of `classes`, best first. The last grade takes the rest."""

    name: str
    classes: tuple[str, ...]
    grades: tuple[Grade, ...]
    needs: tuple[str, ...] = ()  # it applies only to a model with one of these classes too
    source: str = ""
    by: str = "count"  # or "mass"

    def check(self) -> None:
        if self.by not in ("count", "mass"):
            raise ValueError('"by" is "count" or "mass"')
        if len(self.grades) < 2 or self.grades[-1].limit is not None:
            raise ValueError("it needs grades with a limit, then a last one without")
        floors = [grade.at_least for grade in self.grades[:-1] if grade.at_least is not None]
        ceilings = [grade.at_most for grade in self.grades[:-1] if grade.at_most is not None]
        if sorted(map(len, (floors, ceilings))) != [0, len(self.grades) - 1]:
            raise ValueError("every grade but the last needs at_least, or every one at_most")
        if not all(0 <= limit <= 1 for limit in floors + ceilings):
            raise ValueError("limits are fractions from 0 to 1, such as 0.75")
        if any(a >= b for a, b in pairwise(ceilings or floors[::-1])):
            raise ValueError("the strictest grade must come first")

    def members(self, classes: Sequence[str]) -> list[bool]:
        """Which of a model's classes count towards the limit; none, if it does not apply."""
        keys = list(map(name_key, classes))
        applies = not self.needs or any(name_key(name) in keys for name in self.needs)
        return [applies and key in map(name_key, self.classes) for key in keys]

    def possible(self, share: Interval) -> tuple[str, ...]:
        """The grades that the interval reaches into."""
        first, last = sorted(
            next(i for i, grade in enumerate(self.grades) if grade.admits(end))
            for end in (share.low, share.high)
        )
        return tuple(grade.name for grade in self.grades[first : last + 1])


@dataclass(frozen=True)
class GradeResult:
    standard: Standard
    classes: tuple[str, ...]
    share: Interval  # by count
    share_by_area: Interval | None = None

    @property
    def basis(self) -> str:
        """Area is the nearest that a picture comes to mass."""
        return "area" if self.standard.by == "mass" and self.share_by_area else "count"

    @property
    def graded_share(self) -> Interval:
        return self.share_by_area if self.share_by_area and self.basis == "area" else self.share

    @property
    def possible(self) -> tuple[str, ...]:
        return self.standard.possible(self.graded_share)

    @property
    def grade(self) -> str:
        return self.possible[0] if len(self.possible) == 1 else UNDECIDED


def standards_for(classes: Sequence[str], files: Sequence[Path] = ()) -> list[Standard]:
    """Those that apply to these classes. A later one replaces an earlier one of the same name."""
    own = sorted(platformdirs.user_config_path("grainsort").glob("grades/*.json"))
    standards = {}
    for path in (Path(__file__).with_name("grades.json"), *own, *files):
        applying = [standard for standard in read_standards(path) if any(standard.members(classes))]
        if path in files and not applying:
            raise InputError(
                f"{path}: names none of the model's classes; use some of {', '.join(classes)}"
            )
        standards.update({standard.name: standard for standard in applying})
    return list(standards.values())


def read_standards(path: Path) -> list[Standard]:
    cure = "docs/guides/lots.md shows the form of a grades file"
    converter = cattrs.Converter(forbid_extra_keys=True)
    converter.register_structure_hook_func(lambda kind: kind == tuple[str, ...], _names)
    try:
        with path.open("rb") as file:
            content = json.loads(file.read(MAX_FILE_BYTES))
        entries = content if isinstance(content, list) else [content]
        standards = converter.structure(entries, list[Standard])
        for standard in standards:
            standard.check()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from error
    except cattrs.BaseValidationError as error:
        raise InputError(f"{path}: {cattrs.transform_error(error)[0]}; {cure}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}; {cure}") from error
    return standards


def _names(value: object, _: object) -> tuple[str, ...]:
    """A single name need not be in a list."""
    return tuple(map(str, value if isinstance(value, list) else [value]))
