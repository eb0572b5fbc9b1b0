"""The workbench: a local web page over the library. See docs/start/workbench.md."""
