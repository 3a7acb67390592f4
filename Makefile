PYTHON ?= python3
BIN := .venv/bin
IN_PARALLEL := --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: demo test test-downstream test-onnx test-arm test-windows test-cuda tutorials bench docs lint clean needs-g++ needs-gpu

demo: .venv/has-package
	$(BIN)/gluonlike train-lm

test: .venv/has-dev-tools
	$(BIN)/pytest $(IN_PARALLEL)

# The libraries warn of much that has changed in NumPy and pandas.
test-downstream: .venv-downstream/has-libraries
	.venv-downstream/bin/pytest $(IN_PARALLEL) -W ignore tests/downstream

test-onnx: .venv/has-dev-tools
	$(BIN)/pytest $(IN_PARALLEL) tests/onnx_models

# ResNet-18 is the only download. The notebooks then run offline, so that no other host can sway the result.
tutorials: .venv/has-tutorial-tools
	$(BIN)/python -c "from gluonlike.model_zoo import model_store; model_store.get_model_file('resnet18_v1b')"
	GLUONLIKE_OFFLINE=1 $(BIN)/pytest --nbmake --durations=0 tutorials

# The tests that run as AArch64 code under qemu-user: any arguments of pytest.
ARM_TESTS ?= tests/kernels

test-arm:
	PYTHON=$(PYTHON) scripts/test_arm.sh $(ARM_TESTS)

# The tests that run as Windows code under Wine: files, loaders and commands.
WINDOWS_TESTS ?= tests/formats tests/data tests/cli tests/core tests/support tests/compat/io \
	tests/compat/readers tests/robustness/test_writes.py tests/robustness/test_damaged_states.py \
	tests/nn/test_checkpoint.py tests/nn/hybrid/test_export.py

test-windows:
	PYTHON=$(PYTHON) scripts/test_windows.sh $(WINDOWS_TESTS)

# Empty without a GPU. CUDA 13 needs version 580 of the driver or later.
GPU_DRIVER := $(shell nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null \
	| grep -Eom1 '^[0-9]+')
CUDA_EXTRA ?= $(if $(GPU_DRIVER),$(shell [ $(GPU_DRIVER) -ge 580 ] && echo cuda13 || echo cuda12),cuda-compiler)

# A GPU that cannot be used is an error: the tests would take the stand-in for it, and pass.
test-cuda: needs-g++ .venv-cuda/has-$(CUDA_EXTRA)
	$(if $(GPU_DRIVER),.venv-cuda/bin/python -c "import gluonlike as mx; mx.nd.zeros(1, ctx=mx.gpu(0))")
	.venv-cuda/bin/pytest $(IN_PARALLEL) tests/cuda

needs-g++:
	@command -v g++ >/dev/null || { echo "The CUDA tests need g++ 11 or later to run kernels on the host." \
		"Install it with 'apt install g++' or 'dnf install gcc-c++'." >&2; exit 1; }

needs-gpu:
	@[ -n "$(GPU_DRIVER)" ] || { echo "DEVICE=gpu needs an NVIDIA GPU and its driver, but nvidia-smi finds none." \
		"'make test-cuda' checks the GPU back end without one." >&2; exit 1; }

docs: .venv/has-dev-tools
	rm -rf build/api
	$(BIN)/python scripts/build_api.py build/api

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

.venv/has-onnx: .venv/has-package
	$(BIN)/pip install --quiet --editable ".[onnx]"
	touch $@

.venv/has-tutorial-tools: .venv/has-package
	$(BIN)/pip install --quiet --editable ".[tutorials]"
	touch $@

.venv-downstream/has-libraries: setup.cfg tests/downstream/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --editable ".[test]" --requirement tests/downstream/requirements.txt
	$(@D)/bin/pip install --quiet --no-deps d2l==1.0.3  # It pins the NumPy of its day.
	touch $@

# Made afresh, because two builds of CuPy cannot share an environment. GluonCV is there for its int8 graphs alone.
.venv-cuda/has-$(CUDA_EXTRA): setup.cfg tests/downstream/requirements.txt
	$(PYTHON) -m venv --clear .venv-cuda
	.venv-cuda/bin/pip install --quiet --editable ".[test,$(CUDA_EXTRA)]"
	.venv-cuda/bin/pip install --quiet --no-deps --constraint tests/downstream/requirements.txt gluoncv
	touch $@

# docs/performance.md describes these variables.
DEVICE ?= cpu
ifeq ($(INSTALLED),1)
GLUONLIKE_PYTHON ?= $(PYTHON)
MXNET_PYTHON ?= $(PYTHON)
TORCH_PYTHON ?= $(PYTHON)
endif
ifeq ($(DEVICE),gpu)
FRAMEWORKS ?= gluonlike,pytorch
GLUONLIKE_PYTHON ?= .venv-cuda/bin/python
GPU_SETUP := needs-gpu $(if $(filter .venv-cuda/%,$(GLUONLIKE_PYTHON)),.venv-cuda/has-$(CUDA_EXTRA))
endif
FRAMEWORKS ?= gluonlike,mxnet,mxnet-naive,pytorch,torch.compile,onnxruntime,openvino
GLUONLIKE_PYTHON ?= $(BIN)/python
MXNET_PYTHON ?= .venv-mxnet/bin/python
TORCH_PYTHON ?= .venv-torch/bin/python
PEER_PYTHON ?= $(PYTHON)

# Only the environments that the chosen frameworks run in are created.
BENCH_PYTHONS := $(GLUONLIKE_PYTHON) \
	$(if $(findstring mxnet,$(FRAMEWORKS)),$(MXNET_PYTHON)) \
	$(if $(findstring torch,$(FRAMEWORKS))$(findstring onnx,$(FRAMEWORKS))$(findstring openvino,$(FRAMEWORKS)),$(TORCH_PYTHON))

bench: $(GPU_SETUP) $(if $(findstring onnx,$(FRAMEWORKS)),$(if $(filter .venv/%,$(GLUONLIKE_PYTHON)),.venv/has-onnx)) \
	$(patsubst %/bin/python,%/has-package,$(filter .venv/% .venv-mxnet/% .venv-torch/%,$(BENCH_PYTHONS)))
	@$(GLUONLIKE_PYTHON) -m benchmarks $(WORKLOADS) --device $(DEVICE) --frameworks $(FRAMEWORKS) \
		--mxnet-python $(MXNET_PYTHON) --torch-python $(TORCH_PYTHON) $(BENCH_OPTIONS)

.venv-%/has-package: benchmarks/requirements/%.txt
	$(PEER_PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	$(foreach list,$(filter %-alone.txt,$^),$(@D)/bin/pip install --quiet --no-deps --requirement $(list))
	touch $@

.venv-torch/has-package: benchmarks/requirements/torch-alone.txt
