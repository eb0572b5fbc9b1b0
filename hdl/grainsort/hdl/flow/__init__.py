"""The open tools for the xc7z020: synthesis, then place and route."""
