"""The files that take a design into other people's tools. All follow from the `Design`."""

from typing import TYPE_CHECKING

import jinja2

from grainsort.hdl.design import Design
from grainsort.hdl.packaging.header import header
from grainsort.hdl.packaging.registers import described_registers
from grainsort.hdl.packaging.testbench import testbench_vectors
from grainsort.spec.registers import ADDRESS_BITS

if TYPE_CHECKING:
    from grainsort.runtime import Model

IP_SCRIPT = "package_ip.tcl"
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def packaged(design: Design, model: "Model", latency: int) -> dict[str, str]:
    """By file name. Users' text goes only into the Verilog's headers, which quote it."""
    facts = {
        "design": design,
        "hash": model.datapath.digest,
        "registers": described_registers(design.registers),
        "span": 1 << ADDRESS_BITS,
        "program": model.datapath.program,
        "latency": latency,
        "vectors": testbench_vectors(design, model),
    }
    templates = {
        f"{design.name}.core": "fusesoc.core",
        f"tb/{design.name}_tb.v": "testbench.v",
        f"{design.name}_registers.h": "registers.h",
        IP_SCRIPT: IP_SCRIPT,
    }
    files = {
        name: _TEMPLATES.get_template(f"{t}.j2").render(facts) for name, t in templates.items()
    }
    for module in design.modules:
        verilog = design.verilog(module)
        files[f"{module}.v"] = header(design, module, model, latency, verilog) + verilog
    return files
