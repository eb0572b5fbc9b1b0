"""What a user says about how a table is written."""

import io
from dataclasses import dataclass
from pathlib import Path

from grainsort.errors import InputError

_SEPARATORS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "bar": "|", "space": " "}
_MARKS = {"point": ".", "dot": ".", "comma": ",", ".": ".", ",": ","}


@dataclass
class TableFormat:
    """`--separator`, `--decimal` and `--encoding`. Whatever is None is taken from the file."""

    separator: str | None = None  # a space stands for any run of blanks
    decimal: str | None = None
    encoding: str | None = None
    within: Path | None = None  # the folder that the pictures in a table must not lie outside

    def __post_init__(self) -> None:
        if self.separator is not None:
            self.separator = _SEPARATORS.get(self.separator.lower(), self.separator)
            if len(self.separator) != 1 or self.separator.isalnum() or self.separator in '"\r\n':
                raise InputError(
                    f"--separator cannot be {self.separator!r}; "
                    "give tab, comma, semicolon, bar, space or one punctuation mark"
                )
        if self.decimal is not None:
            if self.decimal.lower() not in _MARKS:
                raise InputError(f"--decimal cannot be {self.decimal!r}; give point or comma")
            self.decimal = _MARKS[self.decimal.lower()]
        if self.encoding is not None:
            try:
                io.TextIOWrapper(io.BytesIO(), self.encoding)
            except LookupError:
                raise InputError(
                    f"there is no encoding {self.encoding!r}; give --encoding a name such as "
                    "utf-8, cp1252, cp1251, gbk or shift_jis"
                ) from None
