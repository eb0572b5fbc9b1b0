from amaranth import Module
from amaranth.back import rtlil
from amaranth.lib.memory import Memory

from grainsort.hdl.conversion import rtlil_text


def test_the_text_is_amaranths_own():
    m, ports = Module(), []
    for contents in [], [0, 5], [0]:
        m.submodules += (memory := Memory(shape=7, depth=3 + len(ports), init=contents))
        ports.append(memory.read_port().data)
    assert rtlil_text(m, "top", ports) == rtlil.convert(m, ports=ports, emit_src=False)
