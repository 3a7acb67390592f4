PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint clean

demo: .venv/has-package
	$(BIN)/gluonlike train-lm

test: .venv/has-dev-tools
	$(BIN)/pytest

lint: .venv/has-dev-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

clean:
	rm -rf .venv .venv-* build dist *.egg-info

.venv/has-package: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/has-dev-tools: .venv/has-package
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
