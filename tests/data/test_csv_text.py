import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grainsort.data.csv_text import csv_text


def read(text):
    return list(csv.reader(io.StringIO(text, newline="")))


@pytest.mark.parametrize("formula", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1"])
def test_formulas_become_text(formula):
    assert read(csv_text([formula], [[formula]])) == [["'" + formula]] * 2


def test_numbers_stay_numbers():
    assert csv_text(["a", "b", "c"], [[-1, -0.5, "-2.5e-3"]]) == "a,b,c\n-1,-0.5,-2.5e-3\n"


@given(st.text(alphabet='a,;"\r\n =é'))
def test_any_name_stays_one_cell(name):
    assert read(csv_text(["a", "b"], [[name, 1]]))[1:] in ([[name, "1"]], [["'" + name, "1"]])
