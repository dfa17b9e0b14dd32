# The extensions under ASan and UBSan, with the Python tests that reach C.
SANITIZED := build/sanitized
SANITIZERS := -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
# Python itself leaks at exit. Its own allocator would hide overruns, and pytest's capture the report.
SANITIZED_RUN = PYTHONPATH=$(abspath $(SANITIZED)) PYTHONMALLOC=malloc \
	LD_PRELOAD=$(shell gcc -print-file-name=libasan.so) \
	ASAN_OPTIONS=detect_leaks=0:abort_on_error=1:allocator_may_return_null=1 \
	UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1

.PHONY: test-sanitizers

test-sanitizers: $(VENV)/extra-test $(SANITIZED)
	$(SANITIZED_RUN) $(BIN)/python tests/sanitized.py
	$(SANITIZED_RUN) $(BIN)/pytest --capture=sys -q $(or $(ARGS),tests/rules tests/hw tests/controller tests/workers/test_in_step.py)

$(SANITIZED): $(SDIST)
	rm -rf $@
	CC=gcc CFLAGS="-O1 -g -fno-omit-frame-pointer -fno-wrapv $(SANITIZERS)" LDFLAGS="$(SANITIZERS)" \
		$(PIP) install --no-deps --no-cache-dir --target $@ $<
