"""Writes a netlist as Verilog-2005 for people to read and linters to pass.

Yosys's own writer numbers its nets, and leaves widths to Verilog's rules, which linters reject.
"""

from grainsort.hdl.verilog.circuit import read_circuit
from grainsort.hdl.verilog.writer import module_text

__all__ = ["module_text", "read_circuit"]
