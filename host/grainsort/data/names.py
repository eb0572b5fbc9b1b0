"""What the names of columns and classes say, whatever their case and spacing."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

_LABEL_WORDS = (
    "class classes label labels target variety varieties species cultivar category type kind grade "
    "klasse sorte classe clase variedad variedade variété varietà odmiana klasa sınıf çeşit "
    "класс сорт 类别 品种 品種"
)
_LABEL = re.compile(f"(.*?)({_LABEL_WORDS.replace(' ', '|')})(name|id|code|no|number)?")
_ID_WORDS = {"id", "uid", "uuid", "rowid", "unnamed", "barcode", "timestamp"}
_COUNTER_WORDS = {"index", "idx", "no", "nr", "num", "number", "#", "serial", "key", "code", "lp"}
_THINGS = {"row", "sample", "item", "kernel", "seed", "grain", "object", "image", "record", "obs"}
_GROUPS = {"plate", "lot", "batch", "plot", "scan", "tray", "group", "fold", "rep", "year", "date"}
_MEASUREMENT = re.compile("area|length|width|height|perimeter|diameter|pixel|mass|weight|size")


def name_key(name: str) -> str:
    """Equal for names that differ only in case, spacing, or how their accents are stored."""
    return re.sub(r"(?<!\d) | (?!\d)", "", _spaced(name))


def _spaced(name: str) -> str:
    """In one case, with one blank for each gap. 1_12 and 11_2 differ only in their gaps."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(re.sub(r"_|(?<=[^\W\d])(-(?=[^\W\d])|\.)", " ", folded).split())


def tidy(text: str) -> str:
    """One line of printable text."""
    text = re.sub(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\u200b\ufeff]", "", text)
    return " ".join(unicodedata.normalize("NFC", text).split())


def spellings(names: Iterable[str]) -> dict[str, str]:
    """For each name, the commonest of those that differ from it only in case or spacing."""
    counts = Counter(names)
    alike: defaultdict[str, list[str]] = defaultdict(list)
    for name, _ in counts.most_common():
        is_genotype = re.fullmatch(r"(([a-z])\2)+", name, re.I)  # Aa is not aa
        alike[name if is_genotype else name_key(tidy(name))].append(name)
    result = {}
    for group in alike.values():
        gaps = {name: re.sub(r" (?=\d)|(?<=\d) ", "", _spaced(tidy(name))) for name in group}
        differ = len({gap for gap in gaps.values() if " " in gap}) > 1  # "AB C" and "A BC"
        for name in group:
            result[name] = tidy(next(n for n in group if not differ or gaps[n] == gaps[name]))
    return result


def match_classes(names: Iterable[str], classes: Sequence[str]) -> dict[str, int]:
    """Each name's place among a model's classes, or -1. A loose match must be the only one."""
    wanted = set(names)
    spelled = spellings([*classes, *sorted(wanted)])
    places = {}
    for name in wanted:
        found = [i for i, known in enumerate(classes) if known == name]
        found = found or [i for i, known in enumerate(classes) if spelled[known] == spelled[name]]
        if not found and name.isdecimal() and (code := name.lstrip("0")) not in wanted:
            found = [i for i, known in enumerate(classes) if known == code]  # 007 for 7
        places[name] = found[0] if len(found) == 1 else -1
    return places


def is_label_name(name: str, *, alone: bool = False) -> bool:
    """Such as "Class" and, unless the word must stand `alone`, "seedtype" or "class_name"."""
    match = _LABEL.fullmatch(name_key(name))
    return match is not None and not (alone and (match[1] or match[3]))


def is_id_name(name: str) -> bool:
    """Whether whole numbers under this name can only identify a kernel or its group."""
    words = _words(name)
    glued = name_key(name).removesuffix("id")
    return (
        bool(_ID_WORDS & set(words))
        or glued in _THINGS | _GROUPS
        or (bool(words) and set(words) <= _COUNTER_WORDS | _THINGS | _GROUPS)
    )


def is_count_name(name: str) -> bool:
    """Such as "seed number", which may count the seeds of an ear as well as number them."""
    words = set(_words(name))
    counted = words & {"seed", "kernel", "grain", "object"}
    return bool(counted and words & {"number", "num", "no", "nr", "#"} and not words & _ID_WORDS)


def is_counter_name(name: str) -> bool:
    """Such as "bag no", but also "spot number": an id only if its values never repeat."""
    words = _words(name)
    counts = not words or words[-1] in _COUNTER_WORDS or name_key(name).endswith("id")
    return counts and not is_measurement_name(name)


def is_measurement_name(name: str) -> bool:
    return _MEASUREMENT.search(name.lower()) is not None


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W_]+|#", spaced.casefold())
