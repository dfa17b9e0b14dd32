FUZZ_ROUNDS ?= 20000
FUZZ_SEED ?= 1

.PHONY: fuzz-monitors
fuzz-monitors: $(VENV)/extra-test $(INSTALLED)
	$(BIN)/python -X dev -m tests.rules.monitors.fuzz $(FUZZ_ROUNDS) $(FUZZ_SEED)
