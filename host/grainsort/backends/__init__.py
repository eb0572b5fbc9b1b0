"""Compilers of a Program: to C, and to the engine's image."""
