import json
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from grainsort.bench import arm, board
from grainsort.bench.board import busy_cycles
from grainsort.bench.comparison import compare, synthetic_kernels
from grainsort.bench.cpu import scikit_learn_twin
from grainsort.bench.rows import WHOLE, Row, Timings
from grainsort.bench.simulated import Transfers
from grainsort.bench.timing import Method, Stopwatch
from grainsort.bench.verdict import conclude
from grainsort.program.floats import Anfis, Mlp, Som
from grainsort.report.bench_text import bench_text
from grainsort.runtime import open_device
from grainsort.sim.board import library_for
from grainsort.sim.devices import open_board
from grainsort.spec.registers import Core
from programs import ints, model_of, random_mlp, with_gate

MODEL = model_of(with_gate(random_mlp(3, 2, 3)))
RNG = np.random.default_rng(0)
UNITS = RNG.uniform(-1, 1, (500, 3))


def mlp(classes, activation):
    weights = (RNG.normal(size=(3, 4)), RNG.normal(size=(4, classes)))
    return Mlp(weights, (RNG.normal(size=4), np.zeros(classes)), activation)


FLOAT_MODELS = {
    "logistic": mlp(3, "logistic"),
    "two classes": mlp(2, "relu"),
    "som": Som(RNG.normal(0, 0.5, (6, 3)), ints([2, 0, 1, 1, 0, 2]), 3),
    "anfis": Anfis(
        np.full(3, -0.8), np.full(3, 0.9), RNG.normal(size=(3, 2)), RNG.uniform(0.3, 1, (3, 2)),
        RNG.normal(size=(8, 4, 3)),
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", FLOAT_MODELS)
def test_onnxruntime_runs_the_same_float_model(name):
    pytest.importorskip("onnxruntime")
    from grainsort.bench.onnx_graph import onnx_classifier

    model = FLOAT_MODELS[name]
    found = onnx_classifier(model, 3)(UNITS.astype(np.float32))
    assert np.array_equal(found, model.scores(UNITS).argmax(axis=1))


@pytest.mark.parametrize("name", ["logistic", "two classes", "som"])
def test_scikit_learn_runs_the_same_float_model(name):
    scores = FLOAT_MODELS[name].scores(UNITS)
    model = model_of(with_gate(random_mlp(3, 2, scores.shape[1])))
    twin = scikit_learn_twin(replace(model, float_model=FLOAT_MODELS[name]))
    assert np.array_equal(twin.predict(UNITS), scores.argmax(axis=1))


@pytest.mark.parametrize(
    ("core", "batch"),
    [
        (Core.UNROLLED, 777),
        (Core.UNROLLED, 30_000),
        pytest.param(Core.ENGINE, 777, marks=pytest.mark.long),
    ],
)
def test_extended_cycles_equal_a_whole_simulation(core, batch):
    features = synthetic_kernels(MODEL, batch)
    transfers = Transfers.observe(MODEL, features, library_for(MODEL.datapath, core.name.lower()))
    with open_device(MODEL, "sim", core.name.lower()) as device:
        assert transfers.cycles(batch) == busy_cycles(device, features[:batch])
    assert transfers.accesses == 10


def test_the_race_with_the_arm_names_the_batch_and_the_network_that_win():
    def race(microseconds):
        return arm.race("core", MODEL.datapath, microseconds).wins_from_batch

    native = partial(arm.native_microseconds, MODEL.datapath)
    assert race(lambda n: native(n) * (1.1 if n in (3, 70) else 0.5)) == 71
    assert race(lambda n: native(n) * 0.9) is None
    small = arm.race("core", MODEL.datapath, lambda n: 300)
    larger = with_gate(random_mlp(3, small.products_to_win_alone // 6, 3))
    assert small.wins_from_batch > 1 == arm.race("core", larger, lambda n: 300).wins_from_batch


def test_the_stopwatch_gives_a_percentile_only_from_enough_runs():
    now = [0.0]

    def call(rows):
        now[0] += 1e-3 * len(rows)

    stopwatch = Stopwatch([1, 100, 10_000], clock=lambda: now[0])
    found = stopwatch.measure(Method("slow", call, np.zeros(10_000)))
    times = [(row.latency_us, row.p99_us) for row in found.rows]
    assert times == [pytest.approx((1e3, 1e3)), (pytest.approx(1e5), None)]
    assert found.notes == ["slow is too slow to time from 10,000 kernels."]


@pytest.mark.parametrize(
    ("overhead", "each", "wins", "words"),
    [
        (1000, 2, None, "never beats"),
        (50, 0.1, 100, "from batch 100"),
        (5000, 0.1, None, "larger --batch"),
        (0, 3, None, "only at some smaller"),
    ],
)
def test_the_verdict_is_against_the_fastest_cpu_row(overhead, each, wins, words):
    costs = {"slow": ("cpu", 9000, 9), "C": ("cpu", 5, 1), "core": ("fpga", overhead, each)}
    rows = [
        Row(name, platform, WHOLE, "measured", batch, fixed + batch * marginal)
        for name, (platform, fixed, marginal) in costs.items()
        for batch in (1, 10, 100, 1000)
    ]
    verdict = conclude(Timings(rows))
    assert verdict.wins_from_batch == wins and words in verdict.sentences[0]


def test_the_command_labels_every_row_and_draws_the_plot(cli, tmp_path):
    MODEL.save(tmp_path / "m.json")
    arguments = ("--core", "unrolled", "--batch", 1, "--batch", 50, "--json")
    result = json.loads(cli("bench", tmp_path / "m.json", *arguments).stdout)
    kinds = {row["name"]: (row["platform"], row["basis"]) for row in result["rows"]}
    assert kinds["native C"] == kinds["scikit-learn"] == ("cpu", "measured")
    assert kinds["unrolled alone"] == kinds["unrolled + DMA"] == ("fpga", "simulated")
    assert kinds["unrolled + driver"] == ("fpga", "estimated")
    assert kinds["C on the ARM"] == ("arm", "estimated")
    assert result["fpga_beats_arm_from_batch"] is None  # this model is too small
    assert "does not clearly beat the board's ARM" in result["verdict"]
    for row in result["rows"]:
        assert row["kernels_per_s"] * row["latency_us"] == pytest.approx(1e6 * row["batch"])
    assert (tmp_path / "m-bench.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(("--batch", 0), "1 to"), (("-o", "plot.txt"), ".png"), (("--device", "pynq"), "no board")],
)
def test_bad_options_get_one_message(cli, tmp_path, arguments, words):
    MODEL.save(tmp_path / "m.json")
    assert words in cli("bench", tmp_path / "m.json", *arguments, fails=True).stderr


def test_on_a_board_every_row_is_measured_without_the_extras(monkeypatch):
    stand_in = open_board(MODEL.datapath, "unrolled")
    stand_in.clock_mhz = 50
    monkeypatch.setattr(board, "PynqBoard", lambda _: stand_in)
    extras = ("sklearn", "matplotlib", "amaranth", "onnxruntime", "threadpoolctl", "grainsort.sim")
    for name in [*sys.modules, *extras, "grainsort.bench.onnx_graph"]:
        if name.startswith((*extras, "grainsort.bench.onnx_graph", "grainsort.bench.simulated")):
            monkeypatch.setitem(sys.modules, name, None)
    comparison = compare(MODEL, "pynq", batches=(1, 101), seconds=0.001)
    assert {row.basis for row in comparison.timings.rows} == {"measured"}
    one, more = comparison.timings.by_name()["unrolled + DMA"]
    assert more.latency_us - one.latency_us == pytest.approx(100 * 5 / 50)  # five words a record
    assert "No scikit-learn rows" in bench_text(comparison)
