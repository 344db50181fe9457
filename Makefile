# Needs only Python 3.11 or later, git and make. Everything is installed inside this folder.
PYTHON ?= python3
UV := .uv/bin/uv
BIN := .venv/bin

.PHONY: demo test lint generate setup

demo: setup ## Run the main job on a generated project
	$(BIN)/forge-assets demo

test: setup ## Run the tests
	$(BIN)/pytest -n auto $(PYTEST_ARGS)

lint: setup ## Check style, types and the import rules
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

generate: setup ## Rewrite the expectation suites and the reference pages
	$(BIN)/python -m tools.generate

setup: $(UV) ## Install the locked dependencies into .venv
	@$(UV) sync --quiet --frozen --all-extras --python $(PYTHON)

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet --disable-pip-version-check uv
