"""FPGA against CPU."""
