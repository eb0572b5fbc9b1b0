"""The built-in simulator: a design's RTLIL as plain C++ on 64-bit words, which compiles quickly."""
