"""What a regression reached: functional points, events on the ports, and lines and toggles."""
