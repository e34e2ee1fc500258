# Each target makes its own virtual environment, so Python 3.11 or later is all that is needed.
PYTHON ?= python3

.PHONY: help demo test lint bench gpu-check clean

help:
	@echo "make demo   train a small network, and time it eagerly and compiled"
	@echo "make test   run the linters, the type checker and the tests"
	@echo "make lint   run only the linters and the type checker"
	@echo "make bench  compare speed with TensorFlow, JAX and PyTorch (pass options in ARGS)"
	@echo "make gpu-check  run the device tests, and time training beside JAX and PyTorch"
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

# GPU_PYTHON may name an environment that is ready. To try it without a GPU: DEVICE=XLA_CPU SIZES=
DEVICE ?= GPU
SIZES ?= --large
GPU_PYTHON ?= .venv-gpu/bin/python
# PyTorch has an environment of its own, as it may pin other CUDA libraries than JAX does.
TORCH_PYTHON ?= $(subst .venv-gpu/,.venv-torch/,$(GPU_PYTHON))
TRAINING = mlp_train cnn_train transformer_train lstm_train pinn_train

gpu-check: $(if $(filter .venv-gpu/%,$(GPU_PYTHON)),.venv-gpu/installed .venv-torch/installed)
	PYTHONPATH=src TENSORBROOK_TEST_DEVICE=$(DEVICE) $(GPU_PYTHON) -m pytest -rs tests/runtime/xla \
		tests/distribute/test_workers.py::test_values_stay_on_devices_and_a_worker_lost_there_is_named
	PYTHONPATH=src TORCH_PYTHON=$(TORCH_PYTHON) $(GPU_PYTHON) benchmarks/compare.py \
		--device $(DEVICE) $(SIZES) --rounds 1 --only $(TRAINING) $(ARGS)

clean:
	rm -rf .venv .venv-* .mypy_cache .pytest_cache .ruff_cache .import_linter_cache

.venv/installed: EXTRAS = [dev]
.venv-bench/installed: EXTRAS = [bench]
.venv-gpu/installed: EXTRAS = [cuda,keras,scipy,images]
.venv-gpu/installed: TOOLS = pytest
.venv-torch/installed: TOOLS = torch==2.13.0
$(addsuffix /installed,.venv .venv-demo .venv-bench .venv-gpu .venv-torch): pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --disable-pip-version-check --quiet --editable ".$(EXTRAS)" $(TOOLS)
	touch $@
