"""Learns what the line needs from labelled pictures: see docs/design/line.md."""
