"""The standard chute: 300 mm wide, at 3.5 m/s, and as full as a commercial one."""

WIDTH = 2048  # pixels
VALVE_COLUMNS = 32
LINE_RATE = 23_900  # a second, with square pixels
PULSE_MS, FLIGHT_MS = 1.0, 10.0
COVERAGE, DEFECTS = 0.3, 0.05
KERNELS = 20_000  # in one run
MOST_KERNELS = 200_000  # whose fates are kept
MOST_COVERAGE = 0.5  # kernels that fall at random in one layer cover little more
