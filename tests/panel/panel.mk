.PHONY: test-browser

# Needs `chromium` on PATH.
test-browser: $(VENV)/extra-browser $(INSTALLED)
	$(BIN)/pytest tests/panel -m browser $(ARGS)
