.PHONY: fuzz-epl

# ARGS="ROUNDS FIRST_SEED"
fuzz-epl: $(VENV)/extra-test $(INSTALLED)
	$(BIN)/python -m tests.rules.on_when_then.fuzzing $(ARGS)
