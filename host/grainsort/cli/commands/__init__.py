"""One module for each command, which it holds under the name `command`."""
