"""What the names of columns and classes say, whatever their case and spacing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from grainsort.arrays import Texts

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
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\s_]+|(?<=[^\W\d])(-(?=[^\W\d])|\.)", "", folded)


def tidy(text: str) -> str:
    """One line of printable text."""
    text = re.sub(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\u200b\ufeff]", "", text)
    return " ".join(unicodedata.normalize("NFC", text).split())


def merge_spellings(labels: Sequence[str]) -> Texts:
    """Give labels that have one `name_key` their commonest spelling."""
    spelling: dict[str, str] = {}
    merged = {
        label: spelling.setdefault(name_key(tidy(label)), tidy(label))
        for label, _ in Counter(labels).most_common()
    }
    return np.array([merged[label] for label in labels], dtype=object)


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
