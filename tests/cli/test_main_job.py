"""Real kernels to a model to the generated RTL, by the commands that a user types."""

import json
import subprocess
import sys

import pytest

from programs import model_of, random_mlp, with_gate

SEEDS = "seeds-uci/seeds_dataset.txt"


@pytest.mark.parametrize(
    ("name", "options", "least"),
    [
        (SEEDS, [], 0.93),
        (SEEDS, ["--model", "som"], 0.90),
        pytest.param("rice-varieties", [], 0.988, marks=pytest.mark.long),
        pytest.param("sorting-tables/Dry_Bean_Dataset.xlsx", [], 0.925, marks=pytest.mark.long),
    ],
)
def test_the_rtl_equals_the_cpu_on_every_real_row(cli, data, tmp_path, name, options, least):
    source, model = data / name, tmp_path / "model.json"
    trained = json.loads(cli("train", source, "-o", model, *options, "--json").stdout)
    assert trained["cv_accuracy"] >= least
    assert abs(trained["cv_accuracy"] - trained["cv_accuracy_float"]) <= 0.005

    on_cpu = cli("classify", model, source, "--device", "cpu").stdout
    on_sim = cli("classify", model, source, "--device", "sim", "--core", "unrolled").stdout
    assert on_sim == on_cpu and len(on_sim.splitlines()) == trained["samples"] + 1
    verdict = json.loads(cli("verify", model, "--vectors", 300, "-o", tmp_path, "--json").stdout)
    assert (verdict["core"], verdict["mismatches"]) == ("unrolled", 0)


def test_a_model_of_some_unnamed_columns_reads_its_own_table(cli, tmp_path):
    table, model = tmp_path / "table.txt", tmp_path / "model.json"
    table.write_text("".join(f"{k % 2 * 9 + k / 100} 0.5 {'ab'[k % 2]}\n" for k in range(60)))
    assert json.loads(cli("train", table, "-o", model, "--json").stdout)["features"] == [
        "feature_1_of_2"
    ]
    assert json.loads(cli("evaluate", model, table, "--json").stdout)["accuracy"] == 1


def test_classifying_imports_no_training_or_hdl_package(tmp_path):
    model_of(with_gate(random_mlp(2, 2, 2))).save(tmp_path / "model.json")
    (tmp_path / "rows.csv").write_text("x0,x1\n0.1,0.2\n0.3,0.4\n")
    script = (
        "import sys; from grainsort.cli.main import main\n"
        "main(['classify', 'model.json', 'rows.csv'], standalone_mode=False)\n"
        "print(sorted({'sklearn', 'scipy', 'amaranth', 'matplotlib'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.stdout.splitlines()[-1] == b"[]", done.stderr
