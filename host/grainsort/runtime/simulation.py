"""The one seam to the simulators, which build on this package. pyproject.toml declares it."""

from typing import Any

from grainsort.errors import ToolError

DEFAULT_SIMULATOR = "builtin"  # of the virtual board


def simulation(name: str) -> Any:
    """What the entry point `name` of the group `grainsort.simulation` refers to."""
    from importlib.metadata import entry_points  # slow to load

    for entry in entry_points(group="grainsort.simulation", name=name):
        return entry.load()
    raise ToolError(f"this installation of grainsort has no simulated {name}; install it again")
