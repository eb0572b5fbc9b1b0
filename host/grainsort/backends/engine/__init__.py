"""A Program as the contents of the engine's memories."""
