"""Proofs with SymbiYosys. docs/evidence/assurance.md lists them."""

from grainsort.sim.formal.rules import holds_until_taken, within
from grainsort.sim.formal.runner import ProofResult, cover, prove

__all__ = ["ProofResult", "cover", "holds_until_taken", "prove", "within"]
