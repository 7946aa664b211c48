# The cross-thread protocols under loom. The crate stands outside the workspace, so it is linted here.

MODELS := --manifest-path models/Cargo.toml
MODELS_BUILD := $(MODELS) --locked --target-dir $(TARGET_DIR)/models

.PHONY: check-models lint-models check-model-mutants

check-models:
	$(CARGO) test $(MODELS_BUILD)

lint-models:
	$(CARGO) fmt $(MODELS) --check
	$(CARGO) clippy $(MODELS_BUILD) --all-targets -- -D warnings

check-model-mutants:
	CARGO=$(CARGO) CARGO_TARGET_DIR=$(TARGET_DIR)/model-mutants models/mutate
