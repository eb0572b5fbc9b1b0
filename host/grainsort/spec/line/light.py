"""The number formats and bounds of the gain that makes up for a drifting lamp."""

PERIOD_BITS = 8
PERIOD = 1 << PERIOD_BITS  # lines that have the same gain
FRACTION, APPLIED_FRACTION = 14, 8
ONE = 1 << FRACTION
LEAST, MOST = 3 * ONE // 4, 3 * ONE // 2
MOST_VOTES = 255  # of one period, either way
