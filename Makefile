# Each target makes its own virtual environment, so Python 3.11 or later is all that is needed.
PYTHON ?= python3

.PHONY: help demo test lint bench clean

help:
	@echo "make demo   train a small network, and time it eagerly and compiled"
	@echo "make test   run the linters, the type checker and the tests"
	@echo "make lint   run only the linters and the type checker"
	@echo "make bench  compare speed with TensorFlow, JAX and PyTorch (pass options in ARGS)"
	@echo "make clean  remove the virtual environments and the tools' caches"

demo: .venv-demo/installed
	.venv-demo/bin/tensorbrook demo

test: lint
	.venv/bin/pytest -n 2

lint: .venv/installed
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: .venv-bench/installed
	.venv-bench/bin/python benchmarks/compare.py $(ARGS)

clean:
	rm -rf .venv .venv-demo .venv-bench .mypy_cache .pytest_cache .ruff_cache .import_linter_cache

.venv/installed: EXTRAS = [dev]
.venv-bench/installed: EXTRAS = [bench]
.venv/installed .venv-demo/installed .venv-bench/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --disable-pip-version-check --quiet --editable ".$(EXTRAS)"
	touch $@
