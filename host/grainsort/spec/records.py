"""Kernels and records as the 32-bit words that travel to and from the fabric."""

CLASS_BITS = 16


def kernel_words(n_features: int) -> int:
    return (n_features + 1) // 2
