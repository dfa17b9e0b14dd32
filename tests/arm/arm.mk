TRIPLET_arm64 := aarch64-linux-gnu
TRIPLET_armhf := arm-linux-gnueabihf
QEMU_arm64 := qemu-aarch64
QEMU_armhf := qemu-arm
# Emulation is slow, so the property tests try fewer cases.
ARM_TEST_SCALE ?= 0.2

.PHONY: test-arm test-arm64 test-armhf

test-arm: test-arm64 test-armhf

test-arm64 test-armhf: test-%: $(VENV)/extra-test $(SDIST)
	$(MAKE) test-hw-c CC=$(TRIPLET_$*)-gcc RUN="$(QEMU_$*) -L /usr/$(TRIPLET_$*)"
	KEYRIG_TEST_SCALE=$(ARM_TEST_SCALE) tests/arm/run.sh $* $(TRIPLET_$*) $(QEMU_$*) $(BIN)/python $(SDIST) \
		$(or $(ARGS),-q tests/rules/core)
