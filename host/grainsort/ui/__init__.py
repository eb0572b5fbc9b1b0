"""The workbench: a local web page over the library. See docs/workbench.md."""
