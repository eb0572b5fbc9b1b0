"""The sorting line: camera pixels to air valves. docs/guides/line.md describes it."""
