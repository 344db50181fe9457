# Needs only Python 3.11 or later, git and make. Everything is installed inside this folder.
PYTHON ?= python3
UV := .uv/bin/uv
BIN := .venv/bin

.PHONY: demo test test-slow lint bench accuracy try-install try-hosts lowest generate setup

demo: setup ## Run the main job on a generated project
	$(BIN)/forge-assets demo

test: setup ## Run the tests, but for the slow ones
	$(BIN)/pytest -n auto --dist worksteal $(PYTEST_ARGS)

test-slow: setup ## Run the rest: a browser, servers, whole jobs, long runs of faults, Celery
	$(BIN)/pytest -n auto --dist worksteal -m 'slow or services' $(PYTEST_ARGS)

lint: setup ## Check style, types and the import rules
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup ## Measure speed, or only some SECTIONS; needs ../shared/samples and npm
	$(BIN)/python -m benchmarks $(SECTIONS)

accuracy: setup ## Score on seven public repositories, kept in CLONES; needs ../shared/corpora
	$(BIN)/python -m tools.accuracy $(CLONES)

try-install: $(UV) ## Run the demo from a wheel and a git URL, in clean environments
	tools/try-install $(UV) $(PYTHON)

try-hosts: setup ## Rebuild on two workers in network namespaces, and kill one; needs root
	unshare --net --mount $(BIN)/pytest -m hosts tests/pipeline/test_hosts.py

lowest: $(UV) ## Run the demo on the lowest direct dependencies; resolve for macOS and Windows
	tools/try-lowest $(UV) $(PYTHON)

generate: setup ## Rewrite the expectation suites, the reference pages and the pinned surface
	$(BIN)/python -m tools.generate
	$(BIN)/python -m tools.surface

setup: $(UV) ## Install the locked dependencies into .venv
	@$(UV) sync --quiet --frozen --all-extras --compile-bytecode --python $(PYTHON)
	@$(BIN)/python -m compileall -q forge_assets

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet --disable-pip-version-check uv
