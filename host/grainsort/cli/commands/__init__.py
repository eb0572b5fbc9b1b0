"""A module for each command. It calls `grainsort.commands`, and prints the result."""
