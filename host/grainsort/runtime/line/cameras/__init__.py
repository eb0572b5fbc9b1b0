"""Cameras that Linux reads. docs/guides/cameras.md describes them."""
