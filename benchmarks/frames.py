"""The CPU time in which a frame is joined to the strip, with the belt's movement measured.

python benchmarks/frames.py
"""

import time

import cv2
import numpy as np

from grainsort.runtime.line.frames import strip_of
from grainsort.vision.synthetic import render_belt

FRAMES, ADVANCE, REPEATS = 60, 30, 5


def main() -> None:
    cv2.setNumThreads(1)
    belt = np.vstack([chunk.rgb for chunk in render_belt(250, width=640, coverage=0.1)])
    for rows, columns in (480, 640), (1080, 1920):
        wide = np.tile(np.vstack([belt, belt[::-1, ::-1]]), (1, columns // 640, 1))
        frames = [wide[top : top + rows] for top in range(0, FRAMES * ADVANCE, ADVANCE)]
        times = []
        for _ in range(REPEATS):
            start = time.process_time()
            lines = sum(map(len, strip_of(frames, None, "synthetic")))
            times.append(1000 * (time.process_time() - start) / FRAMES)
            assert lines == rows + (FRAMES - 1) * ADVANCE
        print(
            f"{columns} x {rows}, synthetic: {np.median(times):.2f} ms a frame "
            f"({min(times):.2f} to {max(times):.2f})"
        )


if __name__ == "__main__":
    main()
