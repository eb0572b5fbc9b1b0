"""FPGA against CPU. On a board this needs nothing but the runtime."""
