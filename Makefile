# make setup | test | test-quick | train | bench | recipes | runtimes. Each installs first if it has to.
# See docs/start.md.

PYTHON ?= python3
CONFIG ?= configs/quick.yaml
OUT ?= runs/$(basename $(notdir $(CONFIG)))
RECIPES ?= maskable_ppo torchrl_ppo rllib_ppo
BIN := .venv/bin

# For torch without CUDA: make setup TORCH_INDEX=https://download.pytorch.org/whl/cpu
TORCH_INDEX :=
ISOLATED :=
INSTALL := $(PYTHON) scripts/install.py $(if $(TORCH_INDEX),--torch-index "$(TORCH_INDEX)") $(if $(ISOLATED),--isolated)
PYTEST := $(BIN)/python -m pytest
PARALLEL := --numprocesses=auto --maxprocesses=4 --dist=worksteal

.PHONY: setup test test-quick lint train bench recipes runtimes

setup: .venv/installed

# TESTS narrows the run: make test TESTS=tests/env
# Tests check array bounds in compiled code and users do not, so a whole run checks the released numbers both ways.
test: lint
	$(PYTEST) $(PARALLEL) $(TESTS)
	$(if $(TESTS),,NUMBA_BOUNDSCHECK=0 $(PYTEST) tests/released/test_numbers.py)

test-quick: .venv/installed
	$(PYTEST) $(PARALLEL) -m "not slow" $(TESTS)

lint: .venv/installed
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy

# A stopped run goes on, and a finished one is only evaluated. For a new run, name another OUT.
train: .venv/installed
	$(BIN)/python train.py "$(CONFIG)" --out "$(OUT)" --resume
	$(BIN)/python evaluate.py "$(OUT)"

# SECTIONS chooses what to measure: make bench SECTIONS=environments
bench: .venv/installed
	$(BIN)/python -m benchmarks $(SECTIONS)

# Train with other libraries: make recipes RECIPES=torchrl_ppo. See docs/libraries.md.
recipes: .venv-recipes/installed
	set -e; for recipe in $(RECIPES); do echo $$recipe; .venv-recipes/bin/python examples/$$recipe.py; done

# They have an environment of their own, with no extras, since RLlib pins an old Gymnasium.
.venv-recipes/installed: pyproject.toml constraints.txt
	$(INSTALL) --venv $(@D) ""
	$(@D)/bin/python -m pip install --editable . "ray[rllib]==2.61.*" "torchrl==0.15.*"
	touch $@

# Play exported agents in other ONNX runtimes: make runtimes AGENTS=runs/quick. See docs/agents.md.
runtimes: .venv-runtimes/installed
	NODE_PATH=.venv-runtimes/node_modules .venv-runtimes/bin/python scripts/check_runtimes.py $(AGENTS)

.venv-runtimes/installed: pyproject.toml constraints.txt
	$(INSTALL) --venv $(@D) onnx
	echo "*" > $(@D)/.gitignore
	$(@D)/bin/python -m pip install onnxconverter-common "opencv-python-headless>=5.1" openvino
	npm install --prefix $(@D) --no-audit --no-fund onnxruntime-web
	touch $@

.venv/installed: pyproject.toml constraints.txt
	$(INSTALL) dev
	touch $@
