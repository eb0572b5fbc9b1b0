import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grainsort.data.numbers import Notation, notations

MARKS = [(".", ""), (",", ""), (".", ","), (",", "."), (",", "\xa0"), (".", "'")]


@given(st.lists(st.integers(-(10**10), 10**10), min_size=1), st.sampled_from(MARKS))
def test_every_convention_reads_back(hundredths, marks):
    table = str.maketrans({".": marks[0], ",": marks[1]})
    cells = [f"{n / 100:,.2f}".translate(table) for n in hundredths]
    (notation,) = notations([cells], ".")
    assert notation.numbers(cells).tolist() == [n / 100 for n in hundredths]


@given(st.lists(st.text("0123.,-e_ ", max_size=7), min_size=1, max_size=3), st.sampled_from(".,"))
def test_the_fast_path_agrees_with_the_slow_one(cells, mark):
    notation = Notation(mark, thousands=True)
    np.testing.assert_array_equal(notation.numbers(cells), [notation.number(c) for c in cells])


@pytest.mark.parametrize("cell", ["", "nan", "inf", "1e999", "1_0", "1.2.3", "5 mm", "1,234"])
def test_what_is_not_a_number(cell):
    assert math.isnan(Notation().numbers([cell])[0])


@pytest.mark.parametrize(("other", "value"), [("0,5", 28.395), ("0.5", 28395)])
def test_the_rest_of_the_table_settles_an_ambiguous_column(other, value):
    assert notations([["28,395"], [other]], None)[0].number("28,395") == value
