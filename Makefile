PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark install

demo: install
	$(BIN)/heldout demo

# More workers than cores, since many tests wait on a time limit or a browser.
test: install
	$(BIN)/pytest -n 4 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: install
	$(BIN)/python -m benchmarks

install: .venv/installed

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@
