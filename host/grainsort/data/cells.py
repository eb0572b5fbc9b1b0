"""A sheet's rows of data, a block at a time: by numpy where they are plain, else cell by cell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.data.layout import Layout
from grainsort.data.numbers import Notation
from grainsort.data.sheet import BLOCK, Sheet

Block = tuple[Ints, Sequence[Floats | Sequence[str]]]  # line numbers, and each column's cells


@dataclass(eq=False)
class Cells:
    sheet: Sheet
    layout: Layout
    footer: list[int] = field(default_factory=list)  # the lines of totals and notes at the end

    def blocks(self, numeric: dict[int, Notation]) -> Iterator[Block]:
        """Columns come as text, except that those in `numeric` may come as numbers."""
        blocks = self.sheet.blocks(self.layout.head[0][0])
        first, text = next(blocks)
        for following in blocks:
            if len(following[1]) < BLOCK // 8:  # a footer must lie in the last block
                text += following[1]
                continue
            yield self._plain(first, text, numeric) or self._split(first, text)
            first, text = following
        yield self._split(first, text, is_last=True)

    def _split(self, first: int, text: str, *, is_last: bool = False) -> Block:
        sheet, layout = self.sheet, self.layout
        rows = list(sheet.split(first, text))
        while is_last and rows and layout.ends_in_footer(rows):
            self.footer.insert(0, rows.pop()[0])
        header = layout.header and layout.header[: layout.width]
        lines, kept = [], []
        for line, cells in rows:
            if len(cells) != layout.width:
                cells = layout.fitted(sheet, line, cells)
            if not header or cells[0].strip() != header[0] or [*map(str.strip, cells)] != header:
                lines.append(line)  # files that were joined repeat the header
                kept.append(cells)
        return np.array(lines, np.int64), list(zip(*kept, strict=True))

    def _plain(self, first: int, text: str, numeric: dict[int, Notation]) -> Block | None:
        """None unless `_split` would find the same."""
        sheet, layout = self.sheet, self.layout
        marks = {notation.decimal_mark for notation in numeric.values()}
        commas = marks == {","}
        if len(marks) != 1 or (commas and sheet.separator == ",") or text.isspace():
            return None
        pointed = text.replace(".", "\0").replace(",", ".") if commas else text
        lines = pointed.removesuffix("\n").split("\n")
        width = max(layout.width, len(layout.head[0][1]))
        try:
            rows = np.loadtxt(
                lines,
                np.dtype([(str(i), np.float64 if i in numeric else object) for i in range(width)]),
                comments=None,
                delimiter=sheet.separator.strip(" ") or None,
                quotechar=sheet.quote,
                ndmin=1,
            )
        except (ValueError, TypeError):  # before numpy 1.23 it takes no quotes, and is no faster
            return None
        columns = [
            rows[str(i)].copy() if i in numeric else rows[str(i)].tolist() for i in range(width)
        ]
        for i, cells in enumerate(columns):
            if i in numeric:
                is_plain = numeric[i].trusts(cells, text)
            else:
                joined = "".join(distinct := set(cells))
                if commas and ("." in joined or "\0" in joined):
                    columns[i] = [cell.replace(".", ",").replace("\0", ".") for cell in cells]
                heading = layout.header[i] if layout.header and i < layout.width else ""
                is_plain = sheet.quote not in joined and not (heading and heading in distinct)
                is_plain &= i < layout.width or not joined.strip()
            if not is_plain or len(rows) != len(lines):
                return None
        return np.arange(first, first + len(rows), dtype=np.int64), columns[: layout.width]
