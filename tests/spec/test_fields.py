import numpy as np
import pytest
from amaranth.lib import data
from hypothesis import given
from hypothesis import strategies as st

from grainsort.spec.line.registers import LineRegister
from grainsort.spec.records import OUTCOME, PLACE, SUMMARY

LAYOUTS = [SUMMARY, PLACE, OUTCOME, *(register.fields for register in LineRegister)]


@given(st.sampled_from(LAYOUTS), st.data())
def test_the_driver_and_the_hdl_agree_on_every_field(fields, draws):
    values = {name: draws.draw(st.integers(0, 2**bits - 1)) for name, bits in fields.items()}
    packed = fields.pack(**values)
    assert packed == data.StructLayout(fields).const(values).as_bits()
    words = np.frombuffer(packed.to_bytes(4 * fields.words, "little"), "<u4")[None]
    assert {name: int(column[0]) for name, column in fields.unpack(words).items()} == values


@pytest.mark.parametrize("values", [{"first": 1 << 20}, {"valve": np.array([0, -1])}, {"lest": 1}])
def test_what_does_not_fit_a_register_is_refused(values):
    with pytest.raises(ValueError, match=next(iter(values))):
        LineRegister.VALVE_SPAN.writes(**values)
