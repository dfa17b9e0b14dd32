# The guest's release: trixie or bookworm, the two that Raspberry Pi OS is built on.
DEBIAN ?= trixie

.PHONY: test-kernel

# Needs root for its first run, and the packages that .ci/run installs.
test-kernel: $(VENV)/extra-test $(INSTALLED)
	KEYRIG_DEBIAN=$(DEBIAN) $(BIN)/pytest -v $(wildcard tests/kernel/test_*.py) $(ARGS)
