import pytest

from grainsort.runtime.line.opening import open_line


@pytest.fixture
def opened(simulator):
    lines = []

    def start(settings, core="unrolled", armed=True):
        lines.append(line := open_line(settings, "sim", core, simulator=simulator))
        line.board.watch(settings.width)
        line.set_armed(armed)
        return line

    yield start
    for line in lines:
        line.close()
