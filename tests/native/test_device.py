import subprocess
from dataclasses import replace

import numpy as np
import pytest

from grainsort.backends.c import instruction_sets, library
from grainsort.backends.c.source import firmware_sources
from grainsort.errors import InputError, ToolError
from grainsort.program.scaling import Difference
from grainsort.runtime import cpu, open_device
from grainsort.runtime.cpu import CpuDevice
from grainsort.runtime.devices import NumpyDevice
from programs import model_of, random_mlp, with_gate

MODEL = model_of(with_gate(random_mlp(5, 4, 3)))


@pytest.fixture
def quick_compiler(monkeypatch):
    """Makes a thousand kernels a large job."""
    monkeypatch.setattr(cpu, "_COMPILING", 300_000)
    monkeypatch.setattr(cpu, "_LOADING", 100_000)


def rows(count):
    return np.random.default_rng(count).normal(0, 0.7, (count, 5))


def ran_in_c(opened, features):
    expected = MODEL.datapath.run(MODEL.scaling.codes(MODEL.rows(features)))
    results = opened.run(features)
    assert len(results) == len(expected) and not results.differs_from(expected).any()
    assert ("program in C" in opened.description) != ("in numpy" in opened.description)
    return "program in C" in opened.description


def test_a_small_job_never_starts_the_compiler(cache):
    with open_device(MODEL, "cpu") as opened:
        assert not ran_in_c(opened, rows(20_000))
    assert not list(cache.glob("*"))


def test_a_large_job_compiles_and_later_ones_need_no_compiler(quick_compiler, monkeypatch):
    assert ran_in_c(CpuDevice(MODEL), rows(2000))
    monkeypatch.setenv("CC", "false")
    assert ran_in_c(CpuDevice(MODEL), rows(300))


def test_a_stream_goes_on_in_numpy_while_the_compiler_works(quick_compiler):
    with CpuDevice(MODEL) as opened:
        assert not any(ran_in_c(opened, rows(1)) for _ in range(6))
    assert ran_in_c(opened, rows(1))


def test_the_c_takes_whatever_numpy_takes():
    opened = CpuDevice(MODEL)
    opened.compile()
    some = rows(99)
    shapes = [some[:0], some[0], some[:32], some[::-2], np.asfortranarray(some), some.tolist()]
    for features in [*shapes, some.astype(np.float32), some.astype(">f8"), some.astype(int)]:
        assert ran_in_c(opened, features)
    with pytest.raises(InputError, match="shape"):
        opened.run(some[:, :4])
    for row, bad in [(0, np.nan), (40, np.inf), (98, -np.inf)]:
        damaged = some.copy()
        damaged[row, 4] = bad
        with pytest.raises(InputError, match=f"row {row + 1} has {bad} for x4"):
            opened.run(damaged)


@pytest.mark.parametrize(
    ("variable", "value", "reason"),
    [
        ("CC", "false", "false failed"),
        ("CC", "no-such-compiler", "cannot be run"),
        ("CC", "gcc -ffast-math", "gcc failed"),
        ("PATH", "", "no compiler found"),
        ("GRAINSORT_CACHE", __file__, "cannot be used as a cache"),
    ],
)
def test_without_a_library_numpy_runs_and_says_why(
    quick_compiler, monkeypatch, variable, value, reason
):
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv(variable, value)
    opened = CpuDevice(MODEL)
    assert not ran_in_c(opened, rows(2000))
    assert reason in opened.description
    with pytest.raises(ToolError, match=reason):
        opened.compile()


def test_a_damaged_library_is_replaced_and_never_loaded(quick_compiler, cache, monkeypatch):
    CpuDevice(MODEL).compile()
    (whole,) = cache.iterdir()
    monkeypatch.setenv("GRAINSORT_CACHE", str(cache / "copy"))  # the loader remembers a path
    copy = cache / "copy" / "native" / whole.name
    copy.parent.mkdir(parents=True)
    copy.write_bytes(whole.read_bytes()[:5000])
    assert not ran_in_c(CpuDevice(MODEL), rows(300))
    assert ran_in_c(CpuDevice(MODEL), rows(2000))
    assert ran_in_c(CpuDevice(MODEL), rows(300))


def test_another_cpu_does_not_use_the_cached_library(quick_compiler, monkeypatch):
    CpuDevice(MODEL).compile()
    for module in (instruction_sets, library):
        monkeypatch.setattr(module, "cpu_features", lambda: frozenset({"sse2"}))
    opened = CpuDevice(MODEL)
    assert not ran_in_c(opened, rows(300))
    assert ran_in_c(opened, rows(2000)) and "portable" in opened.description


def test_code_that_gives_wrong_answers_is_refused(monkeypatch):
    other = model_of(with_gate(random_mlp(5, 4, 3, seed=1)))
    source = library.library_source(other.datapath, other.scaling, instruction_sets.PORTABLE)
    monkeypatch.setattr(library, "library_source", lambda *_: source)
    with pytest.raises(ToolError, match="known-answer"):
        CpuDevice(MODEL).compile()


FIRMWARE_USER = r"""
#include <stdio.h>
#include "grainsort_model.h"
int main(void) {
  double features[GRAINSORT_FEATURES];
  struct grainsort_result r;
  for (int k = 0; k < GRAINSORT_CLASSES; k++) fprintf(stderr, "%s|", grainsort_class_names[k]);
  while (fread(features, sizeof features, 1, stdin)) {
    int done = grainsort_classify(features, &r);
    printf("%d %d %lu %d", done, r.best, (unsigned long)r.margin, r.flags);
    for (int k = 0; k < GRAINSORT_CLASSES; k++) printf(" %ld", (long)r.scores[k]);
    puts("");
  }
}
"""


WITH_DIFFERENCES = replace(
    MODEL.scaling, differences=(Difference(0, 3, 0.987), Difference(4, 0, -0.31))
)


def test_the_c_takes_differences_as_numpy_does():
    model, features = replace(MODEL, scaling=WITH_DIFFERENCES), rows(500)
    features[0] = [1.7e308, 0, 0, -1.7e308, 0]
    (in_c := CpuDevice(model)).compile()
    assert not in_c.run(features).differs_from(NumpyDevice(model).run(features)).any()
    assert in_c.run(features).differs_from(NumpyDevice(MODEL).run(features)).any()


@pytest.mark.parametrize("scaling", [MODEL.scaling, WITH_DIFFERENCES])
def test_firmware_is_strict_c99_equals_numpy_and_keeps_names_as_text(tmp_path, scaling):
    names = ('"}; */ ??/\\', "blé 7\n#error", "%s $classes")
    for name, text in firmware_sources(MODEL.datapath, scaling, MODEL.features, names).items():
        (tmp_path / name).write_text(text, encoding="ascii")
    (tmp_path / "main.c").write_text(FIRMWARE_USER)
    strict = ["gcc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O2"]
    subprocess.run([*strict, "main.c", "grainsort_model.c"], cwd=tmp_path, check=True)
    some = rows(500)
    given = np.vstack([some, np.full(5, np.nan)]).tobytes()
    done = subprocess.run([tmp_path / "a.out"], input=given, capture_output=True, check=True)
    found = np.array([line.split() for line in done.stdout.decode().splitlines()], dtype=np.int64)
    r = MODEL.datapath.run(scaling.codes(some))
    assert np.array_equal(
        found[:-1], np.column_stack([[1] * 500, r.best, r.margin, r.flags, r.scores])
    )
    assert found[-1].tolist() == [0, 0, 0, 1, 0, 0, 0]
    assert done.stderr.decode() == "|".join(names) + "|"


def test_batches_give_the_same_records():
    features = np.asfortranarray(rows(20_000))  # as a table holds them
    expected = MODEL.datapath.run(MODEL.scaling.codes(features))
    (in_c := CpuDevice(MODEL)).compile()
    for device in NumpyDevice(MODEL), in_c:
        assert not device.run(features).differs_from(expected).any()
