.PHONY: test-kernel

# Needs root for its first run, and the packages that .ci/run installs.
test-kernel: $(VENV)/extra-test $(WHEELS)
	KEYRIG_WHEELS=$(WHEELS) $(BIN)/pytest -v $(wildcard tests/kernel/test_*.py) $(ARGS)
