TRIPLET_arm64 := aarch64-linux-gnu
TRIPLET_armhf := arm-linux-gnueabihf
TRIPLET_armel := arm-linux-gnueabi
QEMU_arm64 := qemu-aarch64
QEMU_armhf := qemu-arm
# A Pi 1 or Zero. Debian's armhf libraries need ARMv7, so this links ARMv6 code to its armel ones.
QEMU_armel := qemu-arm -cpu arm1176
# A misaligned access stops the test: the emulator would let some pass that the processor does not.
ARM_FLAGS_armel := -march=armv6 -mfpu=vfp -mfloat-abi=softfp -fsanitize=alignment -fsanitize-undefined-trap-on-error
# Emulation is slow, so the property tests try fewer cases.
ARM_TEST_SCALE ?= 0.2

.PHONY: test-arm test-arm64 test-armhf test-armel

test-arm: test-arm64 test-armhf test-armel

test-arm64 test-armhf test-armel: test-%: $(VENV)/extra-test $(SDIST)
	$(MAKE) test-hw-c CC="$(TRIPLET_$*)-gcc $(ARM_FLAGS_$*)" RUN="$(QEMU_$*) -L /usr/$(TRIPLET_$*)"
	KEYRIG_TEST_SCALE=$(ARM_TEST_SCALE) tests/arm/run.sh $* "$(strip $(TRIPLET_$*)-gcc $(ARM_FLAGS_$*))" "$(QEMU_$*)" \
		$(BIN)/python $(SDIST) $(or $(ARGS),-q tests/rules/core)
