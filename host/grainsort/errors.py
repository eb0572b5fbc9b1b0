"""Errors that are meant for the user. Each message names the file, the cause and the cure."""


class GrainsortError(Exception):
    """The command line prints these as one message, with no traceback."""


class InputError(GrainsortError, ValueError):
    """A file or an option cannot be used."""


class ToolError(GrainsortError):
    """An outside program is missing or failed."""


class DeviceError(GrainsortError):
    """The board is absent, holds the wrong design or did not answer in time."""
