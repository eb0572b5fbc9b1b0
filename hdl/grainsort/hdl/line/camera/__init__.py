"""The parallel camera port, with its line trigger, belt encoder and capture."""
