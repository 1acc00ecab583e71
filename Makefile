PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

# The address reaches the demo through the environment, as typed: no shell and no make expansion sees it.
override START := $(value START)
export START

.PHONY: demo test quick lint

demo: .venv/installed
	@$(BIN)/python scripts/demo.py

# The tests start hundreds of processes, which would each compile the package where Python may not write bytecode.
test: .venv/installed-dev
	$(BIN)/python -m compileall -q sitecrawler
	$(BIN)/python -m pytest -n 4 --dist worksteal

quick: .venv/installed-dev
	$(BIN)/python -m pytest -n 2 --dist worksteal -m quick

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	@touch $@

# The pip that comes with Python 3.11 takes a minute longer over this many packages.
.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) pip
	$(INSTALL) -e '.[all,dev]'
	@touch .venv/installed $@
