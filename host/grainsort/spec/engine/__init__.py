"""The engine's memories, step word and registers."""
