# amaranth: UnusedElaboratable=no
"""The Verilog that is written equals its netlist, and passes Verilator's default lint."""

import operator
import re
import subprocess
from random import Random

import pytest
from amaranth import Array, Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.back import rtlil
from amaranth.lib.memory import Memory
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from grainsort.hdl.design import Design
from grainsort.hdl.export import Netlist, core_design
from grainsort.hdl.unrolled import Target, UnrolledCore
from grainsort.hdl.yosys import run_yosys
from grainsort.spec.line.build import LineBuild
from programs import programs, random_mlp, with_gate

pytestmark = pytest.mark.needs("verilator")
OPERATORS = [
    *(getattr(operator, name) for name in ("add", "sub", "mul", "and_", "or_", "xor")),
    *(getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")),
    lambda a, b: -a,
    lambda a, b: ~a,
    lambda a, b: a.as_signed(),
    lambda a, b: a << b[:2],
    lambda a, b: a >> b[:3],
    lambda a, b: a.bit_select(b[:3], 2),
    lambda a, b: Cat(a.any(), a.all(), b.xor(), b.bool()),
    lambda a, b: Mux(a[0], a, b),
    lambda a, b: Value.cast(Array([a, b, ~a, 3])[Cat(b[-1], a[0])]),
    lambda a, b: Cat(a, b, a, b)[:4].matches("1-0-", 3, "01--"),
    lambda a, b: Cat(a[1:], b),
]
LONG = pytest.mark.long


def lint(folder, verilog):
    (folder / "design.v").write_text(verilog)
    command = ["verilator", "--lint-only", "design.v"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0 and "lint_off" not in verilog, done.stderr


def assert_is_written_right(folder, m, ports, cycles):
    netlist = Netlist("written", rtlil.convert(m, name="gold", ports=ports, emit_src=False))
    lint(folder, netlist.verilog())
    (folder / "design.il").write_text(netlist.rtlil)
    run_yosys(
        "read_rtlil design.il; read_verilog design.v; proc; memory; opt_clean; "
        "miter -equiv -flatten -make_assert gold written both; "
        f"sat -verify -prove-asserts -set-init-zero -seq {cycles} both",
        folder,
    )


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(k, marks=LONG) for k in range(2, 12))])
def test_random_logic_is_proved_equal_to_its_netlist(tmp_path, seed):
    random = Random(seed)
    shapes = [Shape(random.randint(1, 5), signed=k % 2 == 0) for k in range(4)]
    m, ports = Module(), [Signal(shape, name=f"i{k}") for k, shape in enumerate(shapes)]
    values = [*ports, Const(0, 2), Const(7, 3), Const(-3)]
    for k, operation in enumerate(OPERATORS * 2):
        inner = random.choice(OPERATORS)(*random.sample(values, 2))
        value = operation(*random.sample([inner, random.choice(values)], 2))
        shape = Shape(random.randint(1, 8), random.random() < 0.5)
        result = Signal(shape, name=f"o{k}", init=k % 2 and -shape.signed, reset_less=k % 3 == 0)
        if k % 8 == 1:
            with m.Switch(ports[3][:1] if k % 3 else Cat(ports[:4])[:3]):
                for pattern in [0, 1] if k % 3 else ["00-", "1-1", 6]:
                    with m.Case(pattern):
                        m.d.comb += result.eq(random.choice([value, *values]))
        elif k % 4 < 3:
            m.d.comb += result.eq(value)
        else:
            with m.If(random.choice(values)[0]):
                m.d.sync += result.eq(value)
            with m.Elif(random.choice(ports)[-1]):
                m.d.sync += result[: random.randint(1, shape.width)].eq(1)
            values.append(result)
        ports.append(result)
    assert_is_written_right(tmp_path, m, ports, cycles=3)


def test_a_memory_with_lanes_and_every_kind_of_read_equals_its_netlist(tmp_path):
    m = Module()
    m.submodules.memory = memory = Memory(shape=4, depth=4, init=[3, 0, 9])
    write = memory.write_port(granularity=2)
    reads = [memory.read_port(domain="comb"), memory.read_port()]
    reads.append(memory.read_port(transparent_for=[write]))
    ports = [write.addr, write.data, write.en, reads[1].en, reads[2].en]
    ports += [signal for read in reads for signal in (read.addr, read.data)]
    named = [(f"p{k}", port, None) for k, port in enumerate(ports)]
    assert_is_written_right(tmp_path, m, named, cycles=4)


@pytest.mark.parametrize("core", ["unrolled", pytest.param("engine", marks=LONG)])
def test_core_and_shell_pass_lint(tmp_path, core):
    design = Design.of(with_gate(random_mlp(5, 2, 3), seed=1), core)
    for module in design.modules:
        lint(tmp_path, design.verilog(module))


@pytest.mark.long
def test_the_line_passes_lint(tmp_path):
    design = Design.of(with_gate(random_mlp(5, 2, 3)), line=LineBuild())
    lint(tmp_path, design.verilog(design.top))


@pytest.mark.long
@settings(max_examples=25, phases=[Phase.generate])
@given(programs(), st.builds(Target, st.sampled_from([40, 300]), st.sampled_from([0, 3])))
def test_the_core_of_any_program_passes_lint(tmp_path_factory, program, target):
    lint(tmp_path_factory.mktemp("core"), core_design(UnrolledCore(program, target)).verilog())


def test_layers_and_stages_have_names():
    core = UnrolledCore(random_mlp(5, 2, 3))
    verilog = core_design(core).verilog()
    registers = re.findall(r"^  reg (?:\S+ )?([a-z0-9_]+?)_stage(\d+)_", verilog, re.M)
    assert {int(stage) for _, stage in registers} == set(range(1, core.latency + 1))
    for step in ("layer1_dense", "layer1_narrow", "layer1_lookup", "layer2_dense", "ranking"):
        assert f"// ---- {step} " in verilog and re.search(rf"wire .*\b{step}_stage\d", verilog)
    assert not re.search(r"\b_\d+_\b|\\", verilog)
