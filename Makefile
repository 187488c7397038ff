# Each target does its own set-up in .venv, given only Python 3.11 or later and make.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraint constraints.txt

.PHONY: demo install test bench bench-quick docs pins

demo: install
	$(BIN)/screeline run data/penguins.csv

install: .venv/installed

test: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m pytest -q -n auto --dist loadfile

bench: .venv/installed-peers
	$(BIN)/python -m benchmarks $(ONLY)

bench-quick: .venv/installed-peers
	$(BIN)/python -m benchmarks --quick $(ONLY)

docs: install
	$(BIN)/python docs/generate.py

pins: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --all-extras --group test --group peers --output-file constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	@touch $@

.venv/installed-test: .venv/installed
	$(INSTALL) --editable '.[dask,postgres]' --group test
	@touch $@

# Only ISLP's data files are used, and its dependencies include PyTorch.
.venv/installed-peers: .venv/installed
	$(INSTALL) --group peers
	$(INSTALL) --no-deps ISLP==0.6.0
	@touch $@
