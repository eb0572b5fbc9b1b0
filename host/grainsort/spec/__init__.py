"""Facts that the HDL, the driver and the docs share, each declared once, as data."""
