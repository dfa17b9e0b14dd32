.PHONY: test-install

# The install from git takes what is committed; the wheel takes the files as they are.
test-install: $(VENV)/extra-test $(WHEELS)
	KEYRIG_WHEELS=$(WHEELS) $(BIN)/pytest -q tests/install/test_installs.py $(ARGS)
