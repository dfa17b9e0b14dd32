.PHONY: fuzz-epl

# ARGS="ROUNDS FIRST_SEED"
fuzz-epl: $(VENV)/extra-test $(INSTALLED)
	$(BIN)/python -m tests.rules.epl.fuzzing $(ARGS)
