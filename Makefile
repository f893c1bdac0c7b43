# Each target sets up ./.conda first if it is missing. With Detectron2 already installed, PYTHON=python skips that.
ENV := .conda
PYTHON ?= $(ENV)/bin/python
READY := $(if $(filter $(ENV)/%,$(PYTHON)),$(ENV)/.installed)

INSTALLER ?= $(firstword $(shell command -v micromamba; command -v mamba; command -v conda; true) $(MAMBA_EXE) $(CONDA_EXE))
BUILD ?= $(shell nvidia-smi -L >/dev/null 2>&1 && echo cuda || echo cpu)

create = sed -E 's/(detectron2|pytorch)=[0-9.]+/&=$(1)*/; s/=([0-9.]+)=/=\1.*=/' environment.yml > .conda.yml && \
	$(INSTALLER) env create --yes --quiet --prefix ./$(ENV) --file .conda.yml

.PHONY: demo test lint env

demo: $(READY)
	$(PYTHON) -m twin_det.demo demo $(if $(IMAGE),"$$IMAGE")
	$(PYTHON) -m siamol.demo demo

# One thread each: processes whose threads spin on the same cores run many times slower.
# They keep freed memory, since asking the system for it again slows every training step.
test: $(READY)
	$(PYTHON) -m compileall -q twin_det siamol
	OMP_NUM_THREADS=1 MALLOC_TRIM_THRESHOLD_=2000000000 MALLOC_MMAP_THRESHOLD_=1000000000 \
		$(PYTHON) -m pytest --numprocesses logical --maxprocesses 4 --dist loadfile

lint: $(READY)
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy

env: $(READY)

$(ENV)/.created: environment.yml
	@test -n "$(INSTALLER)" || { echo "error: install micromamba, mamba or conda first" >&2; exit 1; }
	rm -rf $(ENV)
	$(call create,$(BUILD)) || { test $(BUILD) != cpu && \
		echo "The $(BUILD) build cannot be installed here, so the CPU build takes its place" >&2 && \
		rm -rf $(ENV) && $(call create,cpu); }
	mv .conda.yml $@

$(ENV)/.installed: $(ENV)/.created pyproject.toml
	$(PYTHON) -m pip install --quiet --editable '.[dev]'
	touch $@
