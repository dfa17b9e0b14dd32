PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/pip --disable-pip-version-check --quiet

# The editable install is a tree of links, so it is redone when a file is added or C changes.
SOURCES := $(sort $(shell find controller hw rules -type f -not -path '*/__pycache__/*'))
INSTALLED := $(VENV)/installed-$(firstword $(shell echo $(SOURCES) | cksum))

.PHONY: demo test lint setup clean

demo: $(INSTALLED)
	@$(BIN)/keyrig demo

test: $(VENV)/extra-test $(INSTALLED)
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/extra-dev $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p keyrig

setup: $(VENV)/extra-panel $(INSTALLED)

clean:
	rm -rf $(VENV) build dist *.egg-info

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(INSTALLED): pyproject.toml setup.py $(filter %.c %.h,$(SOURCES)) | $(BIN)/pip
	@echo "Building keyrig into $(VENV)" >&2
	@$(PIP) install -e . --config-settings editable_mode=strict
	@rm -f $(VENV)/installed-*
	@touch $@

$(VENV)/extra-%: pyproject.toml | $(BIN)/pip
	@echo "Installing keyrig and its $* tools into $(VENV)" >&2
	@$(PIP) install -e '.[$*]' --config-settings editable_mode=strict
	@touch $@ $(INSTALLED)

-include $(wildcard tests/*.mk tests/*/*.mk benchmarks/*.mk)
