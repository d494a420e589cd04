PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs bench survey

demo: .venv/has-core
	$(BIN)/riemcca demo

test: .venv/has-test
	$(BIN)/pytest -q -n 2 --dist worksteal

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/has-docs
	$(BIN)/sphinx-build -q -W docs build/site

bench: .venv/has-bench
	$(BIN)/python benchmarks/speed.py

survey: .venv/has-bench
	$(BIN)/python benchmarks/survey.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: setup.cfg | $(BIN)/python
	$(BIN)/pip install -q -e '.$(if $(filter core,$*),,[$*])'
	@touch $@
