# Every target sets up what it needs: .venv, and any missing programs (see scripts/provide).
PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH):$(CURDIR)/.tools/bin
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 .venv/bin/pytest -n auto --dist loadfile

.PHONY: demo test regress lint bench-setup simulators

demo: .venv/.all simulators
	.venv/bin/grainsort demo -o demo

test: .venv/.dev simulators
	scripts/provide tclsh
	$(PYTEST)

regress: .venv/.dev simulators
	scripts/provide tclsh
	$(PYTEST) -m long

lint: .venv/.dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

bench-setup: .venv/.bench simulators

simulators:
	scripts/provide iverilog c++

.venv/bin/pip:
	PYTHON='$(PYTHON)' scripts/provide python
	$(PYTHON) -m venv .venv

# .venv/.NAME records that the extra NAME is installed.
.venv/.%: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install --quiet --editable '.[$*]'
	touch $@
