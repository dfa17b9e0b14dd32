# Needs clang and its runtime (Debian: clang, libclang-rt-dev). A finding is saved under build/fuzz-readers/.
FUZZ_READERS_SECONDS ?= 30
FUZZ_READERS := build/fuzz-readers
LINES_SOURCES := $(filter-out %/module.c,$(wildcard rules/lines/*.c))
# Each is fuzzed for that time: the code as this machine runs it, and as a Pi does.
LINES_FLAGS_native :=
LINES_FLAGS_portable := -funsigned-char -U__SSE2__

.PHONY: fuzz-readers

fuzz-readers: $(FUZZ_READERS)/lines-native $(FUZZ_READERS)/lines-portable
	mkdir -p $(FUZZ_READERS)/corpus
	set -e; for fuzzer in $^; do \
		$$fuzzer -max_total_time=$(FUZZ_READERS_SECONDS) -max_len=1024 -timeout=20 -verbosity=0 -print_final_stats=1 \
			-artifact_prefix=$(FUZZ_READERS)/ $(FUZZ_READERS)/corpus tests/fuzz/lines_seeds; \
	done

$(FUZZ_READERS)/lines-%: tests/fuzz/lines.c $(LINES_SOURCES) $(wildcard rules/lines/*.h) rules/core/record.h
	mkdir -p $(@D)
	clang -std=c11 -g -O1 -Wall -Wextra $(LINES_FLAGS_$*) -fsanitize=fuzzer,address,undefined \
		-fno-sanitize-recover=all -Irules/core -Irules/lines $(filter %.c,$^) -pthread -lm -o $@
