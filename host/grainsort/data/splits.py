"""The names under which data sets publish their training, validation and test parts."""

import re
from collections.abc import Collection
from functools import lru_cache

TRAIN, VAL, TEST = "train", "val", "test"
_SPLIT = re.compile(
    r"(?:[^\W_]+[ _.-]+)*?(?:(?P<train>train(?:ing|[ _-]?val)?)"
    r"|(?P<val>val(?:id|idate|idation)?|dev|eval(?:uation)?)"
    r"|(?P<test>test(?:ing)?|hold[ _-]?out|held[ _-]?out))"
    r"(?:[ _.-]?(?:set|data|images?|imgs?|pictures|photos|split|dir|folder|\d{1,4}))*",
    re.I,
)


@lru_cache(maxsize=1024)
def split_named(name: str) -> str | None:
    """TRAIN for "Training", "train_set" or "seg_train", and so on; None for any other name."""
    match = _SPLIT.fullmatch(name.strip()) if len(name) < 60 else None
    return match.lastgroup if match else None


def split_to_score(present: Collection[str]) -> str:
    return next(split for split in (TEST, VAL, TRAIN) if split in present)
