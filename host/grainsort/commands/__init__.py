"""One function for each command, which the command line and the workbench both call.

Each takes a dataclass of options and returns a `Result`. It imports what it needs when it is
called, so that start-up is quick and `--help` works without the extras.
"""
