"""The numpy twin of the fabric's pixel pipeline. It defines every bit; see docs/line.md."""
