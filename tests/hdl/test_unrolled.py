# amaranth: UnusedElaboratable=no
import numpy as np
import pytest
from amaranth.sim import Simulator
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from grainsort.hdl.unrolled import DEFAULT_TARGET, Target, UnrolledCore
from grainsort.hdl.unrolled.sharing import plan_sums, signed_digits
from grainsort.program import Dense, Lookup, Narrow, Program
from grainsort.program.cost import adds_small_tables
from grainsort.program.scaling import ONE
from programs import ints, programs, random_mlp

TARGETS = st.builds(Target, st.sampled_from([40, 100, 300]), st.sampled_from([0, 0, 3, 99]))


def assert_equals_numpy(program, target=DEFAULT_TARGET, count=40):
    codes = np.random.default_rng(0).integers(-ONE, ONE, (count, program.n_inputs))
    inputs = program.inputs_of(codes * (1 + 9 * (np.arange(count)[:, None] % 2)))
    core, seen = UnrolledCore(program, target), []

    async def bench(ctx):
        ctx.set(core.o.ready, 1)
        ctx.set(core.i.valid, 1)
        for row in inputs.tolist() + inputs[:1].tolist() * core.latency:
            ctx.set(core.i.payload, {f"x{k}": value for k, value in enumerate(row)})
            _, _, valid, output = await ctx.tick().sample(core.o.valid, core.o.payload)
            if valid:
                seen.append([output.best, *output.scores])

    simulator = Simulator(core)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    scores = program.scores(inputs)
    assert seen == np.column_stack([scores.argmax(axis=1), scores]).tolist()


@given(st.integers(-(2**40), 2**40))
def test_signed_digits_add_up_and_are_never_neighbours(value):
    digits = list(signed_digits(value))
    assert sum(sign << shift for shift, sign in digits) == value
    assert (np.diff([shift for shift, _ in digits]) > 1).all()


@settings(max_examples=20)
@given(
    arrays(
        np.int64, array_shapes(min_dims=2, max_dims=2, max_side=30), elements=st.integers(-99, 99)
    )
)
def test_a_plan_of_shared_sums_is_the_matrix(weights):
    plan, nodes = plan_sums(weights, [8] * len(weights)), list(np.eye(len(weights), dtype=np.int64))

    def total(terms):
        return sum((t.sign * nodes[t.node] << t.shift for t in terms), 0 * nodes[0])

    for pair in plan.shared:
        nodes.append(total(pair))
    assert np.array_equal(np.column_stack([total(terms) for terms in plan.outputs]), weights)


def test_sharing_saves_a_quarter_of_the_adders():
    weights = random_mlp(15, 10, 2).operations[0].weights
    plan = plan_sums(weights, [8] * 15)
    unshared = sum(len(list(signed_digits(w))) for w in weights.ravel().tolist()) - 10
    assert len(plan.shared) + sum(len(terms) - 1 for terms in plan.outputs) < 0.75 * unshared


@settings(max_examples=80)
@given(programs(), TARGETS)
def test_any_program_gives_numpys_bits_for_any_target(program, target):
    assert_equals_numpy(program, target)


@pytest.mark.long
@settings(max_examples=1500)
@given(programs(), TARGETS)
def test_many_more_programs(program, target):
    assert_equals_numpy(program, target)


@settings(max_examples=25)
@given(st.integers(0, 999), st.integers(1, 14), TARGETS)
def test_sums_of_small_tables_give_numpys_bits(seed, count, target):
    random = np.random.default_rng(seed)
    tables = random.integers(-9, 99, (count, 1)) + random.integers(
        0, 1 << random.integers(0, 6, (count, 1)), (count, 32)
    )
    lookup = Lookup(ints(tables), -16, ints(random.integers(0, 3, count)), ints(range(count)))
    weights = np.eye(3)[random.integers(0, 3, count)] * 2 ** random.integers(0, 3, (count, 1))
    program = Program(ints([5, 5, 2]), (lookup, Dense(ints(weights), ints([0, -7, 30]))))
    assert adds_small_tables(program, 1)
    assert_equals_numpy(program, target)


@pytest.mark.parametrize("flat", [(1, 9), (4, 4), (7, 8), (8, 8)])
def test_a_table_with_flat_ends_is_read_rightly_after_saturation(flat):
    table = np.arange(32).clip(flat[0] - 1, 32 - flat[1]) ** 2
    steps = Narrow(ints([0, 1]), -16, 15), Lookup.elementwise(ints(table), -16, 2)
    assert_equals_numpy(Program(ints([7, 7]), steps), count=200)


@pytest.mark.parametrize("classes", [2, 3, 4, 5, 9, 18])
def test_ties_go_to_the_lowest_class(classes):
    assert_equals_numpy(Program(ints([2] * classes), ()), count=120)


def test_a_program_of_constants_still_answers():
    assert_equals_numpy(Program(ints([3]), (Dense(ints([[0, 0]]), ints([-1, 4])),)))


def test_the_vitreousness_shape_answers_within_twelve_cycles():
    assert UnrolledCore(random_mlp(15, 10, 2)).latency <= 12
