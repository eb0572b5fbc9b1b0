"""Where the default board has its registers."""

from grainsort.spec.boards import load_board

SHELL_BASE, DMA_BASE = load_board().addresses.shell, load_board().addresses.dma
