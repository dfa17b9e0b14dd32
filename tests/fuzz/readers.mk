# Needs clang and its runtime (Debian: clang, libclang-rt-dev). A finding is saved under build/fuzz-readers/.
FUZZ_READERS_SECONDS ?= 30
FUZZ_READERS := build/fuzz-readers
LINES_SOURCES := $(filter-out %/module.c,$(wildcard rules/native/lines/*.c))
LINES_HEADERS := $(wildcard rules/native/lines/*.h) rules/native/core/record.h
LINES_SEEDS := $(sort $(wildcard tests/fuzz/lines_seeds/*))
# Each is fuzzed for that time: the code as this machine runs it, and as a Pi does.
LINES_FLAGS_native :=
LINES_FLAGS_portable := -funsigned-char -U__SSE2__

LINES_CC_native := $(CC)
LINES_CC_armhf := arm-linux-gnueabihf-gcc
LINES_CC_aarch64 := aarch64-linux-gnu-gcc

.PHONY: fuzz-readers test-readers-arm

fuzz-readers: $(FUZZ_READERS)/lines-native $(FUZZ_READERS)/lines-portable
	mkdir -p $(FUZZ_READERS)/corpus
	set -e; for fuzzer in $^; do \
		$$fuzzer -max_total_time=$(FUZZ_READERS_SECONDS) -max_len=1024 -timeout=20 -verbosity=0 -print_final_stats=1 \
			-artifact_prefix=$(FUZZ_READERS)/ $(FUZZ_READERS)/corpus tests/fuzz/lines_seeds; \
	done

$(FUZZ_READERS)/lines-%: tests/fuzz/lines.c $(LINES_SOURCES) $(LINES_HEADERS)
	mkdir -p $(@D)
	clang -std=c11 -g -O1 -Wall -Wextra $(LINES_FLAGS_$*) -fsanitize=fuzzer,address,undefined \
		-fno-sanitize-recover=all -Irules/native/core -Irules/native/lines $(filter %.c,$^) -pthread -lm -o $@

# Needs Debian's qemu-user, gcc-arm-linux-gnueabihf and gcc-aarch64-linux-gnu, with their C libraries.
test-readers-arm: $(addprefix $(FUZZ_READERS)/sweep-,native armhf aarch64)
	$(FUZZ_READERS)/sweep-native $(LINES_SEEDS) > $(FUZZ_READERS)/digest
	qemu-arm $(FUZZ_READERS)/sweep-armhf $(LINES_SEEDS) | diff $(FUZZ_READERS)/digest -
	qemu-aarch64 $(FUZZ_READERS)/sweep-aarch64 $(LINES_SEEDS) | diff $(FUZZ_READERS)/digest -

$(FUZZ_READERS)/sweep-%: tests/fuzz/lines_sweep.c tests/fuzz/lines.c $(LINES_SOURCES) $(LINES_HEADERS)
	mkdir -p $(@D)
	$(LINES_CC_$*) -std=c11 -O2 -Wall -Wextra -Werror -ffp-contract=off -static -Irules/native/core -Irules/native/lines \
		$(filter %.c,$^) -pthread -lm -o $@
