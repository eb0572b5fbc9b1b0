"""The sorting line as the host sees it. docs/line.md describes it."""
