.PHONY: bench

# Also needs a JDK, for Siddhi, and GNU time.
bench: $(VENV)/extra-bench $(INSTALLED)
	@$(BIN)/python -m benchmarks $(ARGS)
