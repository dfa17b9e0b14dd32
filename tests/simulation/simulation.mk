.PHONY: simulate

# 100,000 seeded scenarios. ARGS="--seed 123" replays one. `make test` runs the first few hundred.
simulate: $(VENV)/extra-test $(INSTALLED)
	$(BIN)/python -m tests.simulation.simulate $(ARGS)
