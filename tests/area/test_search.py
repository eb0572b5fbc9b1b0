from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grainsort.errors import InputError
from grainsort.hdl.export import core_design
from grainsort.hdl.flow.synthesis import NO_BLOCKS, synthesise
from grainsort.hdl.unrolled import UnrolledCore
from grainsort.hdl.unrolled.sharing import signed_digits
from grainsort.models import MlpClassifier
from grainsort.models.area import Teacher, search, shortlist, teacher_of
from grainsort.models.area.biases import tuned, without_low_bits
from grainsort.models.area.distillation import SoftLabels, brier_scores
from grainsort.models.area.student import Student
from grainsort.models.quantisation import quantise
from grainsort.program import Dense, Program, Scaling
from grainsort.program.cost import digit_places, estimate_luts


def blobs(count, seed):
    """Synthetic: three classes that differ in the first two of eight features."""
    random = np.random.default_rng(seed)
    targets, units = np.arange(count) % 3, random.normal(0, 0.17, (count, 8))
    units[:, :2] += np.array([[-0.4, 0], [0.3, 0.3], [0.3, -0.3]])[targets]
    return units.clip(-1, 1), targets


def rings(count, seed):
    """Synthetic: three rings in the first two of four features, which no line can part."""
    random = np.random.default_rng(seed)
    targets, units = np.arange(count) % 3, random.normal(0, 0.2, (count, 4))
    points = random.normal(0.1 + 0.35 * targets, 0.07) * np.exp(2j * np.pi * random.random(count))
    units[:, 0], units[:, 1] = points.real, points.imag
    return units.clip(-1, 1), targets


def quadrants(count, seed):
    """Synthetic: the class says whether two features have the same sign."""
    units = np.random.default_rng(seed).uniform(-0.9, 0.9, (count, 2))
    return units, (units.prod(axis=1) > 0).astype(np.int64)


def searched(make, hidden, margin, budget=None):
    units, targets = make(1500, 0)
    telling = np.arange(units.shape[1]) < 2  # so that the teacher itself ignores the noise
    mlp = MlpClassifier(hidden, alpha=0.01).fit(units * telling, targets)
    plain = quantise(mlp.model_, units)
    teacher = Teacher(mlp.outputs, units, targets, 0.0)
    return mlp, plain, search(teacher, (plain.program, plain.score_step), margin, 0, budget)


@pytest.fixture(scope="module")
def linear():
    return searched(blobs, (4,), 0.01)


@pytest.fixture(scope="module")
def curved():
    return searched(rings, (12,), 0.015)


@pytest.mark.parametrize(("make", "name"), [(blobs, "linear"), (rings, "curved")])
def test_a_far_smaller_program_keeps_the_margin_on_fresh_kernels(make, name, request):
    mlp, plain, frontier = request.getfixturevalue(name)
    units, targets = make(20_000, 1)
    program = frontier.chosen.program
    answers = SoftLabels(units, mlp.outputs(units)).scores(program).argmax(axis=1)
    assert np.mean(answers == targets) > mlp.score(units, targets) - frontier.margin - 0.005
    assert frontier.chosen.luts < estimate_luts(plain.program) / 4
    assert program.input_bits[2:].max() == 1


def test_a_budget_is_kept_and_more_luts_lose_less():
    small, large = (searched(rings, (12,), 0.0, luts)[2].chosen for luts in (30, 70))
    assert small.luts <= 30 < large.luts <= 70
    assert large.shortfall < small.shortfall
    with pytest.raises(InputError, match=r"within --luts 2; the smallest has about \d"):
        searched(blobs, (4,), 0.0, 2)


def test_a_network_is_chosen_where_no_sum_of_tables_parts_the_classes():
    chosen = searched(quadrants, (8,), 0.03)[2].chosen
    layers = [step.weights for step in chosen.program.operations if isinstance(step, Dense)]
    assert len(layers) == 2 and chosen.luts < 200
    assert max(len(digit_places(w)) for layer in layers for w in layer.ravel().tolist()) <= 2


def test_the_jury_of_few_rows_is_nearer_the_truth_than_the_float_model():
    (units, targets), (fresh, truth) = blobs(45, 0), blobs(5000, 1)
    mlp = MlpClassifier((4,)).fit(units, targets)
    teacher = teacher_of(mlp, units, targets, np.arange(45), 0)
    jury, alone = (brier_scores(f(fresh), truth) for f in (teacher.probabilities, mlp.outputs))
    assert jury.mean() < alone.mean()


def test_soft_labels_score_a_program_exactly(curved):
    program, units = curved[2].chosen.program, np.random.default_rng(0).uniform(-1.1, 1.1, (500, 4))
    inputs = program.inputs_of(Scaling(np.zeros(4), np.ones(4)).codes(units))
    assert np.array_equal(SoftLabels(units, units).scores(program), program.scores(inputs))


def test_score_steps_are_log_odds(linear):
    mlp, _, frontier = linear
    units, chosen = blobs(3000, 1)[0], frontier.chosen
    scores = SoftLabels(units, mlp.outputs(units)).scores(chosen.program) * chosen.score_step
    claimed, odds = np.sort(scores, axis=1), np.sort(mlp.model_.scores(units), axis=1)
    claimed, odds = claimed[:, -1] - claimed[:, -2], odds[:, -1] - odds[:, -2]
    assert 0.5 < claimed[odds < 4].mean() / odds[odds < 4].mean() < 1.5


def test_the_chosen_design_is_the_cheapest_that_clearly_passes(linear):
    frontier = linear[2]
    cheaper = [design for design in frontier.designs if design.luts < frontier.chosen.luts]
    assert frontier.chosen in frontier.designs
    assert min(design.shortfall for design in cheaper) > frontier.chosen.shortfall
    assert frontier.chosen.shortfall <= frontier.margin


def test_caution_spends_a_few_luts_on_much_accuracy_but_not_many(monkeypatch):
    designs = {"plain": (900, 0.0), "small": (40, 0.004), "near": (44, 0.0), "far": (70, -0.002)}
    monkeypatch.setattr(shortlist, "estimate_luts", lambda name: designs[name][0])
    judge = SimpleNamespace(compare=lambda name: (designs[name][1], 1.0))
    for caution, expected in (0.0, "small"), (0.5, "near"):
        found = shortlist.Shortlist(judge, ("plain", 1.0), 0.01, caution=caution)
        for name in "far", "small", "near":
            found.add(name, 1.0)
        assert found.best.program == expected


def test_the_ordinary_program_stays_if_nothing_smaller_will_do(monkeypatch):
    monkeypatch.setattr(SoftLabels, "compare", lambda *_: (0.5, 0.5))
    _, plain, frontier = searched(blobs, (4,), 0.01)
    assert frontier.chosen.program is plain.program


@pytest.mark.parametrize("name", ["linear", pytest.param("curved", marks=pytest.mark.long)])
def test_the_estimate_is_near_the_count_of_yosys(name, request, tmp_path):
    chosen = request.getfixturevalue(name)[2].chosen
    design = core_design(UnrolledCore(chosen.program))
    (tmp_path / "core.v").write_text(design.verilog())
    counted = synthesise(tmp_path, ["core.v"], design.top, NO_BLOCKS).luts
    assert chosen.luts == pytest.approx(counted, rel=0.2, abs=6)


@given(st.integers(-(2**20), 2**20))
def test_digits_are_counted_as_the_core_builds_them(weight):
    assert digit_places(weight) == [place for place, _ in signed_digits(weight)]


def test_copies_are_as_hard_as_unseen_kernels():
    units, targets = blobs(600, 0)
    probabilities = MlpClassifier((4,)).fit(units, targets).outputs
    teacher = Teacher(probabilities, units, targets, optimism=0.1)
    offsets = blobs(6000, 1)[0] - blobs(6000, 2)[0]
    copies = np.tile(units, (10, 1)) + teacher.jitter * offsets / np.sqrt(2)
    harder = brier_scores(probabilities(copies), np.tile(targets, 10)).mean()
    assert harder - brier_scores(probabilities(units), targets).mean() == pytest.approx(
        0.1, abs=0.04
    )


@pytest.mark.parametrize("shift", [0, 2])
def test_a_wrong_bias_is_moved_back(shift):
    units = np.linspace(-0.99, 0.99, 500)[:, None]
    samples = SoftLabels(units, np.hstack([0.5 - units / 2, 0.5 + units / 2]))
    skewed = Program(np.array([7]), (Dense(np.array([[0, 1]]), np.array([0, 20])),))
    skewed = without_low_bits(skewed, shift)
    assert samples.compare(skewed)[1] < 0.9
    assert samples.compare(tuned(skewed, 0.01 * 2**shift, samples))[1] == 1


@pytest.mark.parametrize("sizes", [(3, 2), (3, 4, 2)])
def test_the_gradient_is_the_slope_of_the_loss(sizes):
    random = np.random.default_rng(0)
    count = sum((a + 1) * b for a, b in pairwise(sizes))
    inputs, wanted = random.normal(size=(3, 200)), random.dirichlet([1, 1], 200).T
    student = Student(sizes, random.normal(size=count), inputs, wanted)
    slopes = [
        (student.having(student.parameters + step).loss - student.loss) / 1e-3
        for step in 1e-3 * np.eye(count)
    ]
    assert student.gradient() == pytest.approx(slopes, abs=5e-3)
