PYTHON ?= python3
BIN := .venv/bin
# conftest.py orders the files.
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-fast lint docs install install-dev

demo: install
	$(BIN)/audit demo

test: install-dev
	$(PYTEST)

test-fast: install-dev
	$(PYTEST) -m 'not trains and not slow' --durations 5

lint: docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-dev
	$(BIN)/mkdocs build --strict

install: .venv/installed
	@sh scripts/install-pango.sh $(BIN)/python

install-dev: .venv/installed-dev
	@sh scripts/install-pango.sh $(BIN)/python

NEVER_IMPORTED := /site-packages/(.*/tests/|ray/rllib/|transformers/models/.*/modular_)
# pip would compile on one core. Some libraries ship files for a newer Python, which fail.
define pip-install
$(PYTHON) -m venv .venv
$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '$(1)'
$(BIN)/python -W ignore -m compileall -qq -j 0 -x '$(NEVER_IMPORTED)' .venv/lib auditor || true
endef

.venv/installed: pyproject.toml constraints.txt
	$(call pip-install,.)
	touch $@

# One run of pip, whether or not the demo came first.
.venv/installed-dev: pyproject.toml constraints.txt
	$(call pip-install,.[dev])
	touch $@ .venv/installed
