PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-arm bench lint clean

demo: .venv/has-package
	$(BIN)/gluonlike train-lm

test: .venv/has-dev-tools
	$(BIN)/pytest

# The tests that run as AArch64 code under qemu-user: any arguments of pytest.
ARM_TESTS ?= $(sort tests/kernels $(filter-out tests/kernels/%,$(wildcard \
	tests/*/test_*conv*.py tests/*/test_*recurrent*.py tests/rnn/test_layer_values.py)))

test-arm:
	PYTHON=$(PYTHON) scripts/test_arm.sh $(ARM_TESTS)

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

# docs/performance.md describes these variables.
FRAMEWORKS ?= gluonlike,mxnet,mxnet-naive,pytorch,torch.compile,onnxruntime
GLUONLIKE_PYTHON ?= $(BIN)/python
MXNET_PYTHON ?= .venv-mxnet/bin/python
TORCH_PYTHON ?= .venv-torch/bin/python
PEER_PYTHON ?= $(PYTHON)

# Only the environments that the chosen frameworks run in are created.
BENCH_PYTHONS := $(GLUONLIKE_PYTHON) \
	$(if $(findstring mxnet,$(FRAMEWORKS)),$(MXNET_PYTHON)) \
	$(if $(findstring torch,$(FRAMEWORKS))$(findstring onnx,$(FRAMEWORKS)),$(TORCH_PYTHON))

bench: $(patsubst %/bin/python,%/has-package,$(filter .venv/% .venv-mxnet/% .venv-torch/%,$(BENCH_PYTHONS)))
	@$(GLUONLIKE_PYTHON) -m benchmarks $(WORKLOADS) --frameworks $(FRAMEWORKS) \
		--mxnet-python $(MXNET_PYTHON) --torch-python $(TORCH_PYTHON) $(BENCH_OPTIONS)

.venv-%/has-package: benchmarks/requirements/%.txt
	$(PEER_PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	touch $@
