"""Simulation of the generated RTL: cocotb benches and the virtual board."""
