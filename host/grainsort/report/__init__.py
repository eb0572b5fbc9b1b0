"""Pages and pictures that people see."""
