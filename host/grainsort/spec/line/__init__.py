"""The line's build parameters, registers, records and features."""
