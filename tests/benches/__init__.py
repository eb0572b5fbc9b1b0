"""Benches and proofs that only the tests use."""
