# make setup | test | train | bench. Each builds .venv first if it has to.

PYTHON ?= python3
CONFIG ?= configs/quick.yaml
OUT ?= runs/$(basename $(notdir $(CONFIG)))
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable

.PHONY: setup test lint train bench

setup: .venv/installed

# TESTS narrows the run: make test TESTS=tests/env
test: lint
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal $(TESTS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# A stopped run goes on, and a finished one is only evaluated. For a new run, name another OUT.
train: .venv/installed
	$(BIN)/python train.py "$(CONFIG)" --out "$(OUT)" --resume
	$(BIN)/python evaluate.py "$(OUT)"

# SECTIONS narrows the run: make bench SECTIONS=environments
bench: .venv/installed-bench
	$(BIN)/python -m benchmarks $(SECTIONS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Python 3.11 or later is needed. Name one, as in: make PYTHON=python3.12 setup" >&2; exit 2; }
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[dev]"
	touch $@

.venv/installed-bench: .venv/installed
	$(INSTALL) ".[bench]"
	touch $@
