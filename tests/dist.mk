# The project as a user gets it. The installed, emulated and sanitized tests all start from this sdist.
DIST := build/dist
SDIST := $(DIST)/keyrig.tar.gz
WHEELS := $(DIST)/wheels

$(BIN)/pyproject-build: | $(BIN)/pip
	$(PIP) install build

$(SDIST): pyproject.toml setup.py MANIFEST.in README.md $(SOURCES) $(wildcard systemd/*.*) | $(BIN)/pyproject-build
	rm -rf $(DIST)
	$(BIN)/pyproject-build --quiet --sdist --outdir $(DIST) .
	mv $(DIST)/keyrig-*.tar.gz $@

$(WHEELS): $(SDIST)
	$(PIP) wheel --no-deps --no-cache-dir --wheel-dir $@ $<
