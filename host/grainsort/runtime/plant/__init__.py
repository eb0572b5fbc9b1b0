"""The line as a plant's controller sees it, over Modbus TCP. docs/guides/plant.md describes it."""
