"""The C for every instruction set against numpy, with many programs in each executable."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from grainsort.backends.c.instruction_sets import AVX2, AVX512, NEON, PORTABLE, cpu_features
from grainsort.backends.c.library import FLAGS, LibraryBuild, NotFiniteError
from grainsort.backends.c.source import library_source
from grainsort.program import (
    Datapath,
    Dense,
    Gate,
    Lookup,
    Maximum,
    Narrow,
    Product,
    Program,
    Scaling,
)
from grainsort.program.ellipsoids import Ellipsoids
from grainsort.program.scaling import ONE
from programs import (
    ints,
    model_of,
    near_the_surface,
    programs,
    random_mlp,
    with_ellipsoids,
    with_gate,
)

ROWS = 171  # five blocks and a part of one
MAIN = """
#include <stdio.h>
typedef int entry(const double *, const int16_t *, size_t, int, int64_t *);
static int check(entry *batch, size_t n, size_t k) {
  double *features = malloc(8 * n * ROWS);
  int16_t *codes = malloc(2 * n * ROWS);
  int64_t *records = malloc(8 * (4 + k) * ROWS);
  int failed = fread(features, 8 * n, ROWS, stdin) != ROWS
    || fread(codes, 2 * n, ROWS, stdin) != ROWS
    || batch(features, NULL, ROWS, 1, records)
    || batch(NULL, codes, ROWS, 0, records + (3 + k) * ROWS);
  fwrite(records, 8 * ROWS, 4 + k, stdout);
  free(features), free(codes), free(records);
  return failed;
}
"""


def edge_programs():
    """What random chains seldom reach: 48-bit values, full lanes, ties, many classes."""
    rng, pair = np.random.default_rng(0), ints([13, 13])
    wide = Dense(ints([[2**34, 5, -(2**33)], [-(2**33), 2**20, 77]]), ints([1, -(2**46), 2**40]))
    extremes = Narrow(ints([15, 0, 14]), -(2**31), 2**31 - 1)
    full = (Dense(ints([[9, 0], [0, 9]]), ints([0, 0])), Narrow(ints([0, 0]), -32768, 32767))
    far = Dense(ints([[1, 0], [0, 1]]), ints([2**45, 2**45 + 3]))
    table = ints(rng.integers(-(2**31) + 1, 2**31, (2, 12)))
    products, small = Product(ints([0, 0]), ints([0, 1])), ints(rng.integers(-900, -645, (2, 150)))
    factors = Dense(ints([[2047, 3], [1, 999]]), ints([0, 0]))
    cancelling = Dense(ints([[2**20, 0], [-(2**20), 1]]), ints([0, -40_000]))
    bytes_ = Dense(ints([[-128, 127, 1], [127, -128, 0], [5, 6, -7]]), ints([0, 9, -(2**30)]))
    chains = [
        (ints([13] * 3), (Narrow(ints([0, 1, 2]), 1000, 1255), bytes_)),
        (pair, ()),
        (pair, (wide, extremes)),
        (pair, (wide, Maximum(ints([1, 2])), Narrow(ints([47, 35]), -999, 999))),
        (pair, (*full, Dense(ints([[-32768, 32767], [-32767, 1]]), ints([0, -5])))),
        (pair, (*full, products, Narrow(ints([40, 3]), -9, 2**30))),
        (pair, (factors, products, Narrow(ints([17, 16]), -(2**31), 2**31 - 1))),
        (pair, (Narrow(ints([20, 0]), 40_000, 50_000), cancelling)),
        (ints([3, 3]), (far, Lookup(table, 2**45 - 4, ints([0, 1, 1]), ints([0, 1, 0])))),
        (ints([1]), (Dense(ints([[0, 0, 0]]), ints([-(2**31)] * 3)),)),
        (ints([7, 5]), (Lookup(small, -70, ints([0, 1, 0]), ints([0, 1, 1])),)),
    ]
    return [Program(*chain) for chain in chains] + [random_mlp(37, 11, 19), random_mlp(16, 8, 256)]


def scaled_model(program, seed):
    rng, n = np.random.default_rng(seed), program.n_inputs
    scaling = Scaling(rng.normal(0, 50, n), 10 ** rng.uniform(-3, 3, n))
    return replace(model_of(with_gate(program, seed)), scaling=scaling)


def hard_rows(model, seed):
    """Ordinary kernels, then some on either side of a code's edge, then corners and giants."""
    rng, scaling, shape = np.random.default_rng(seed), model.scaling, (ROWS, len(model.features))
    units = rng.normal(0, 0.6, shape)
    units[50:110] = np.round(units[50:110] * ONE) / ONE
    units[110:130] = rng.choice([-1, 1], shape)[:20]
    units[130:150] *= rng.choice([1, 1, 14], shape)[:20]
    rows = scaling.centre + scaling.reach * units
    rows[70:110] = np.nextafter(rows[70:110], rng.choice([-np.inf, np.inf], shape)[:40])
    rows[150:154] = rng.choice([-1.7e308, 1.7e308, 5e-324, 0], shape)[:4]
    return rows


def one_file(models, isa):
    """Each model's source with its own suffix on every name that it defines."""
    sources = [library_source(model.datapath, model.scaling, isa) for model in models]
    text = "".join(sorted(set(re.findall(r"#include <.*>\n", sources[0]))))
    for number, source in enumerate(sources):
        names = re.findall(r"^(?:[a-zI][\w ]* )?(\w+)(?:\[|\(| \{)", source, re.M)
        names += re.findall(r"[A-Z_]+", " ".join(re.findall(r"^enum \{.*\}", source, re.M)))
        for name in set(names) - {"enum", "__attribute__"}:
            source = re.sub(rf"\b{name}\b", f"{name}_{number}", source)
        text += source + "".join(f"#undef {m}\n" for m in re.findall(r"#define (\w+)", source))
    calls = (
        f"check(grainsort_batch_{number}, {len(model.features)}, {len(model.classes)})"
        for number, model in enumerate(models)
    )
    return f"{text}#define ROWS {ROWS}\n{MAIN}int main(void) {{ return {' || '.join(calls)}; }}\n"


def assert_equals_numpy(chosen, isa, folder, compiler=("gcc",), runner=()):
    models = [scaled_model(program, seed) for seed, program in enumerate(chosen)]
    (folder / "all.c").write_text(one_file(models, isa))
    command = [compiler[0], *FLAGS, *compiler[1:], *isa.flags, "all.c", "-o", "all"]
    subprocess.run(command, cwd=folder, check=True)
    given_bytes, expected = b"", []
    for seed, model in enumerate(models):
        rows = hard_rows(model, seed)
        codes = model.scaling.codes(rows)
        given_bytes += rows.tobytes() + codes.astype(np.int16).tobytes()
        r = model.datapath.run(codes)
        expected.append(np.vstack([r.best, r.margin, r.flags, r.scores.T, r.best]))
    done = subprocess.run([*runner, folder / "all"], input=given_bytes, stdout=subprocess.PIPE)
    assert done.returncode == 0
    found = np.frombuffer(done.stdout, np.int64).reshape(-1, ROWS)
    for model, records in zip(models, expected, strict=True):
        assert np.array_equal(found[: len(records)], records), model.datapath.program
        found = found[len(records) :]


def many_programs(examples, size):
    """Each example costs a compilation, so a failure names its program and is not shrunk."""

    def decorate(test):
        test = given(chosen=st.lists(programs(), min_size=size, max_size=size))(test)
        return settings(max_examples=examples, phases=[Phase.generate])(test)

    return decorate


@pytest.fixture(scope="module", params=[AVX512, AVX2, PORTABLE], ids=lambda isa: isa.name)
def isa(request):
    if not request.param.needs <= cpu_features():
        pytest.skip(f"this CPU lacks {request.param.name}")
    return request.param


def test_edge_programs_equal_numpy(isa, tmp_path):
    assert_equals_numpy(edge_programs(), isa, tmp_path)


def test_the_surface_of_an_ellipsoid_equals_numpy(isa):
    model = model_of(datapath := with_ellipsoids(19, 3, 6))
    codes = near_the_surface(datapath)
    found = LibraryBuild(datapath, model.scaling, isa).compile().run(codes / ONE)
    assert not found.differs_from(datapath.run(codes)).any()


def test_the_largest_sums_along_an_axis_neither_wrap_nor_saturate_early(isa):
    """Sixteen large products add up to 2**17 or so, and sixteen more may cancel them."""
    weights = np.broadcast_to(np.repeat([-64, 63], 16)[:, None], (2, 32, 1))
    shapes = Ellipsoids(ints(np.zeros((2, 32))), ints(np.full((2, 32), 3)), weights)
    program = Program(ints([4] * 32), (Dense(ints(np.eye(32, 2)), ints([0, 0])),))
    datapath = Datapath(program, replace(Gate.open(2, 32), ellipsoids=shapes))
    halves = [(a, b) for a in range(-128, 128) for b in (0, a - 2, a, a + 2)]
    codes = 8 * np.repeat(halves, 16, axis=1)
    library = LibraryBuild(datapath, model_of(datapath).scaling, isa).compile()
    found = library.run((codes + 0.5) / ONE)
    assert not found.differs_from(datapath.run(codes)).any()
    assert (~found.unknown & (np.abs(codes[:, 0]) > 900)).any() and found.unknown.any()


@pytest.mark.parametrize("classes", [9, 40])
def test_so_do_the_gates_of_many_classes(isa, classes):
    model = model_of(datapath := with_ellipsoids(5, classes, 3))
    spread = Dense(
        ints(np.random.default_rng(0).integers(-99, 99, (5, classes))), ints([0] * classes)
    )
    datapath = replace(datapath, program=Program(ints([8] * 5), (spread,)))
    codes = np.random.default_rng(0).integers(-2000, 2000, (2000, 5))
    found = LibraryBuild(datapath, model.scaling, isa).compile().run((codes + 0.5) / ONE)
    assert not found.differs_from(datapath.run(codes)).any()
    assert found.best.max() >= classes - 3 and 0.1 < found.unknown.mean() < 0.9


def test_one_hard_feature_in_an_ordinary_block_is_scaled_exactly(isa):
    """The quick scaling must notice each by itself. The scores are the codes, within range."""
    centre, reach = np.array([0.3, -77.7, 5e5, 1e9, 264.0]), np.array([0.7, 1e-3, 1.1, 3.0, 1.0])
    scaling, rng = Scaling(centre, reach), np.random.default_rng(0)
    datapath = with_gate(Program(ints([13] * 5), ()))
    units = rng.uniform(-1, 1, (3000, 32, 5))
    edges = rng.integers(-ONE, ONE, 3000) / ONE
    edges[:600] = rng.choice([-1, 1], 600) * 10 ** rng.uniform(0.8, 6, 600)
    places = np.arange(3000), rng.integers(32, size=3000), rng.integers(5, size=3000)
    units[places] = edges
    rows = centre + reach * units
    rows[places] += np.spacing(rows[places]) * rng.integers(-2, 3, 3000)
    rows = rows.reshape(-1, 5)
    for kept in [0, 1, 2, 3, 4], [0, 1, 2, 4, 4]:  # a feature that needs division slows its group
        own = Scaling(scaling.centre[kept], scaling.reach[kept])
        library = LibraryBuild(datapath, own, isa).compile()
        assert (
            not library.run(rows[:, kept])
            .differs_from(datapath.run(own.codes(rows[:, kept])))
            .any()
        )
    for bad in np.nan, np.inf, -np.inf:
        rows[7, 1] = bad
        with pytest.raises(NotFiniteError):
            library.run(rows[:32, kept])


@many_programs(examples=3, size=8)
def test_random_programs_equal_numpy(isa, tmp_path_factory, chosen):
    assert_equals_numpy(chosen, isa, tmp_path_factory.mktemp("c"))


@pytest.mark.long
@many_programs(examples=2, size=12)
def test_no_stray_access_or_undefined_arithmetic(isa, tmp_path_factory, chosen):
    checks = ("-O1", "-fsanitize=address,undefined", "-fno-sanitize=alignment")
    compiler = ("gcc", *checks, "-fno-sanitize-recover=all")
    assert_equals_numpy(edge_programs() + chosen, isa, tmp_path_factory.mktemp("c"), compiler)


@pytest.mark.long
@pytest.mark.skipif(
    not (shutil.which("arm-linux-gnueabihf-gcc") and shutil.which("qemu-arm")),
    reason="needs gcc-arm-linux-gnueabihf and qemu-user",
)
@many_programs(examples=2, size=30)
def test_neon_on_a_cortex_a9_equals_numpy(tmp_path_factory, chosen):
    compiler, runner = ("arm-linux-gnueabihf-gcc", "-static"), ("qemu-arm", "-cpu", "cortex-a9")
    folder = tmp_path_factory.mktemp("c")
    assert_equals_numpy(edge_programs() + chosen, NEON, folder, compiler, runner)
