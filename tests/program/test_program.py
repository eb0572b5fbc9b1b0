import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grainsort.program import Datapath, Dense, Flag, Gate, Lookup, Narrow, Program, Scaling
from grainsort.program.intervals import signed_bits
from grainsort.program.scaling import CODE_MAX, CODE_MIN, ONE
from programs import ints, programs, random_mlp, with_gate

IDENTITY = Program(ints([4, 4, 4]), ())


@given(st.integers(-(2**70), 2**70), st.integers(0, 2**70))
def test_signed_bits_is_the_narrowest_width(low, span):
    half = 2 ** (signed_bits(low, low + span) - 1)
    assert -half <= low and low + span < half
    assert half == 1 or low < -half // 2 or low + span >= half // 2


@given(programs(), st.integers(0, 99))
def test_every_value_stays_within_its_bounds(program, seed):
    codes = np.random.default_rng(seed).integers(-2 * ONE, 2 * ONE, (200, program.n_inputs))
    values = program.inputs_of(codes)
    for operation, bounds in zip(program.operations, program.bounds[1:], strict=True):
        values = operation.apply(values)
        assert (values >= bounds.low).all() and (values <= bounds.high).all()


@pytest.mark.parametrize("bits", [10, 39, 41, 47])
def test_a_large_batch_is_multiplied_exactly_even_past_what_doubles_hold(bits):
    random = np.random.default_rng(bits)
    x, weights = (
        random.integers(-(2**bits), 2**bits, (900, 4)),
        random.integers(-2047, 2048, (4, 3)),
    )
    exact = x.astype(object) @ weights.astype(object) + 5
    assert Dense(weights, ints([5] * 3)).apply(x).tolist() == exact.tolist()


def test_a_worked_example():
    layers = (
        Dense(ints([[3, -1], [2, 5]]), ints([1, -4])),
        Narrow(ints([2, 1]), -2, 1),
        Lookup.elementwise(ints([10, 20, 30, 40]), -2, 2),
    )
    # (1, -3) gives the sums (-2, -20), which narrow to (-1, -2).
    assert Program(ints([4, 4]), layers).scores(ints([[1, -3]])).tolist() == [[20, 10]]


def test_ties_go_to_the_lowest_class_with_no_margin():
    results = Datapath(IDENTITY, Gate.open(3, 3)).run(ints([[0, 600, 600]]))
    assert (results.best[0], results.margin[0]) == (1, 0)


def test_the_gate_sees_codes_before_they_saturate():
    gate = Gate(ints([[-5000] * 3] * 3), ints([[5000] * 3] * 3))
    results = Datapath(IDENTITY, gate).run(ints([[ONE - 1, 0, 0], [5000, 0, 0], [5001, 0, 0]]))
    assert results.scores[:, 0].tolist() == [7, 7, 7]
    assert results.flags.tolist() == [0, Flag.SATURATED, Flag.SATURATED | Flag.UNKNOWN]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=9))
def test_codes_keep_their_order_and_never_wrap(values):
    scaling = Scaling(np.array([3.0]), np.array([1e-3]))
    codes = scaling.codes(np.sort(values)[:, None])[:, 0]
    assert (np.diff(codes) >= 0).all() and codes[0] >= CODE_MIN and codes[-1] <= CODE_MAX


@pytest.mark.parametrize(
    ("operation", "cause"),
    [
        (Dense(ints([[2**62, 1]] * 2), ints([0, 0])), "a value needs"),
        (Dense(ints([[2**30, 1]] * 2), ints([0, 0])), "scores need"),
        (Dense(ints([[1, 1]] * 3), ints([0, 0])), "needs 2 rows"),
        (Lookup.elementwise(ints([1, 2, 3]), 0, 2), "does not cover"),
        (Narrow(ints([-1, 0]), 0, 1), "shifts"),
    ],
)
def test_a_program_that_could_overflow_is_refused(operation, cause):
    with pytest.raises(ValueError, match=cause):
        Program(ints([8, 8]), (operation,))


def test_inputs_wider_than_the_program_are_refused():
    with pytest.raises(ValueError, match="does not fit"):
        IDENTITY.scores(ints([[8, 0, 0]]))


def test_the_digest_covers_weights_and_gate():
    pairs = [(0, 0), (0, 0), (1, 0), (0, 2)]
    digests = [with_gate(random_mlp(3, 2, 2, weights), gate).digest for weights, gate in pairs]
    assert digests[0] == digests[1] and len(set(digests)) == 3
