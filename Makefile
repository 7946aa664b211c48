# Each area's targets are in its own fragment, included at the end.

CARGO ?= cargo
CWARN := -Wall -Wextra -Werror
TARGET_DIR := $(abspath $(or $(CARGO_TARGET_DIR),target))
LIBRARY_DIR := $(TARGET_DIR)/release
BUILD_DIR := $(TARGET_DIR)/make

.DEFAULT_GOAL := all
.PHONY: library test header

library:
	$(CARGO) build --release --locked
	ln -sf libuv.so '$(LIBRARY_DIR)/libuv.so.1'

test:
	$(CARGO) test --workspace --locked

header:
	RUV_WRITE_HEADERS=1 $(CARGO) test --locked --quiet --test headers

include compat/compat.mk
include benches/bench.mk
include benches/watching/watching.mk
include examples/examples.mk
include models/models.mk
include packaging/aarch64/aarch64.mk
include packaging/packaging.mk
include lint.mk
include reliability/reliability.mk
