PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint docs bench

demo: $(VENV)/.installed
	mkdir -p build
	$(BIN)/kernelmean demo --report build/demo.html

test: $(VENV)/.installed-dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed-docs
	$(BIN)/python docs/site/assemble.py
	$(BIN)/mkdocs build --strict --config-file build/site.yml

# The peers get an environment of their own, as some of them hold NumPy back.
bench:
	$(MAKE) VENV=.venv-bench .venv-bench/.installed
	.venv-bench/bin/python benchmarks/install_peers.py
	.venv-bench/bin/python benchmarks/speed.py $(ARGS)
	.venv-bench/bin/python benchmarks/growth.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
