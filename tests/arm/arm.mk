.PHONY: test-arm test-arm64 test-armhf

test-arm: test-arm64 test-armhf

test-arm64 test-armhf: test-%: $(VENV)/extra-test $(SDIST)
	KEYRIG_TEST_SCALE=$${KEYRIG_TEST_SCALE:-0.1} tests/arm/run.sh $* $(BIN)/python $(SDIST) -q tests/rules/core $(ARGS)
