VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: test
test: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q --numprocesses 2 --dist loadfile

$(VENV)/.installed: pyproject.toml
	python3 -m venv $(VENV)
	$(BIN)/pip install --quiet torch==2.13.0  # first, or pip may fetch a newer one to look at
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
