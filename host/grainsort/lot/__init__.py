"""From classified kernels to what a buyer needs to know of their lot. It runs on the board."""
