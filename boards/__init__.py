"""Board folders, shipped as package data."""
