"""The line in simulation: its virtual board, its benches and its proof."""
