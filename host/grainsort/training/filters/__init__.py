"""Learns filters for the line: see docs/design/filters.md. Only `network` needs JAX."""
