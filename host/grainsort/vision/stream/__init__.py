"""The numpy twin of the fabric's pixel pipeline. It defines every bit; see docs/guides/line.md."""
