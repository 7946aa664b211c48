# Cross-builds the library for aarch64, and tests it under qemu-user.
# Needs micromamba, and Debian's g++-aarch64-linux-gnu and qemu-user.

AARCH64_TARGET := aarch64-unknown-linux-gnu
AARCH64_CC := aarch64-linux-gnu-gcc
AARCH64_CXX := aarch64-linux-gnu-g++
AARCH64_SYSROOT ?= /usr/aarch64-linux-gnu
AARCH64_RUST := $(CURDIR)/.compat/aarch64
AARCH64_LIBRARY_DIR := $(TARGET_DIR)/aarch64/$(AARCH64_TARGET)/release

$(AARCH64_RUST)/.installed:
	micromamba create --yes --quiet --override-channels --channel conda-forge \
	  --prefix $(@D) rust=1.94 rust-std-$(AARCH64_TARGET)=1.94
	touch $@

.PHONY: library-aarch64 test-aarch64 test-aarch64-abi test-aarch64-cases

# A target folder of its own, or the two compilers would keep rebuilding each other's work.
library-aarch64: $(AARCH64_RUST)/.installed
	RUSTC='$(AARCH64_RUST)/bin/rustc' CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=$(AARCH64_CC) \
	  '$(AARCH64_RUST)/bin/cargo' build --release --locked --package ruv \
	  --target $(AARCH64_TARGET) --target-dir '$(TARGET_DIR)/aarch64'
	ln -sf libuv.so '$(AARCH64_LIBRARY_DIR)/libuv.so.1'

test-aarch64: test-aarch64-abi test-aarch64-cases

test-aarch64-abi: CC := $(AARCH64_CC)
test-aarch64-abi: CXX := $(AARCH64_CXX)
test-aarch64-abi: library-aarch64 $(REFERENCE)
	@$(subst $(LIBRARY_DIR),$(AARCH64_LIBRARY_DIR),$(COMPAT_PYTEST)) compat/abi

test-aarch64-cases: library-aarch64
	CAPI_LIBRARY_DIR='$(AARCH64_LIBRARY_DIR)' CC=$(AARCH64_CC) CXX=$(AARCH64_CXX) \
	  CAPI_RUNNER='qemu-aarch64 -L $(AARCH64_SYSROOT)' CHECK_SLOWDOWN=4 \
	  CAPI_SKIP=packaging/aarch64/emulator-fails.txt \
	  $(CARGO) test --locked --test capi -- --format terse $(ONLY)
