.PHONY: help install demo test lint bench pipelines images push kind-up kind-test kind-down

UV := $(or $(shell command -v uv),.tools/uv/bin/uv)
RUN := $(UV) run --no-sync

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)
TAG ?= $(VERSION)
ENGINE ?= docker
IMAGES ?= light cpu cuda mlflow
# `cpu` makes the CPU image 5 GB smaller, with PyTorch from download.pytorch.org.
TORCH_BACKEND ?=
EXTRAS_light := kubeflow,video
EXTRAS_cpu := kubeflow,local,hfgi3d
EXTRAS_cuda := kubeflow,local,hfgi3d
EXTRAS_mlflow := mlflow
KIND := KUBECONFIG=$(CURDIR)/.tools/kind-kubeconfig TAG=$(VERSION)

help:  ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 12

.tools/uv/bin/uv:
	cd / && python3 -m venv "$(CURDIR)/.tools/uv"  # pyenv would insist on .python-version here
	.tools/uv/bin/pip install --quiet uv

install: $(UV)  ## Install everything into .venv
	$(UV) sync --locked --extra all

demo: install  ## Audit a small real model
	$(RUN) vlmaudit demo

test: install  ## Run the tests
	OMP_NUM_THREADS=1 OMP_WAIT_POLICY=passive $(RUN) pytest --numprocesses 2 --dist worksteal $(PYTEST_ARGS)

lint: install  ## Check style, types and the Containerfile
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) hadolint images/Containerfile

bench: install  ## Time everything, or some rows: make bench BENCH_ARGS="models/text limits"
	$(RUN) python -m benchmarks $(BENCH_ARGS)

pipelines: install  ## Compile the pipelines to YAML
	$(RUN) python -m pipelines

images: $(IMAGES:%=image-%)  ## Build the container images

image-%:
	$(ENGINE) build $(BUILD_FLAGS) --file images/Containerfile --tag localhost/vlmaudit-$*:$(TAG) \
	  --build-arg VERSION=$(TAG) --build-arg EXTRAS=$(EXTRAS_$*) \
	  --build-arg TORCH_BACKEND=$(if $(filter cpu,$*),$(TORCH_BACKEND)) .

push: $(IMAGES:%=push-%)  ## Push them: make push REGISTRY=registry.example.com/team

push-%:
	$(if $(REGISTRY),,$(error Name the registry: make push REGISTRY=registry.example.com/team))
	$(ENGINE) tag localhost/vlmaudit-$*:$(TAG) $(REGISTRY)/vlmaudit-$*:$(TAG)
	$(ENGINE) push $(PUSH_FLAGS) $(REGISTRY)/vlmaudit-$*:$(TAG)

kind-up: $(UV)  ## Create a local cluster with Kubeflow Pipelines and vlmaudit
	$(MAKE) images IMAGES="light cpu mlflow" TAG=$(VERSION) TORCH_BACKEND=cpu
	mkdir -p .tools
	$(KIND) $(UV) run --locked --extra kubeflow manifests/kind/kind.sh up

kind-test: $(UV)  ## Run the demo audit there
	$(KIND) $(UV) run --locked --extra kubeflow manifests/kind/kind.sh test

kind-down:  ## Delete that cluster
	$(KIND) manifests/kind/kind.sh down
