"""Pictures to objects and their features, with numpy, OpenCV and Pillow alone."""
