"""The sorting line: camera pixels to air valves. docs/line.md describes it."""
