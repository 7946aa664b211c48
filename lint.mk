# Formatting and static checks. The C compiler's warnings are errors wherever C is built.

LINT_PREFIX := $(CURDIR)/.compat/lint
MYPY := $(LINT_PREFIX)/bin/mypy --strict --cache-dir $(TARGET_DIR)/mypy

.PHONY: lint lint-rust lint-python

lint: lint-rust lint-models lint-python

lint-rust:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets --locked -- -D warnings
	$(CARGO) clippy --release --lib --locked -- -D warnings

$(LINT_PREFIX)/bin/mypy:
	python3 -m venv $(LINT_PREFIX)
	$(LINT_PREFIX)/bin/pip install --quiet mypy==2.5.0 ruff==0.17.8

lint-python: $(LINT_PREFIX)/bin/mypy $(REFERENCE)
	$(LINT_PREFIX)/bin/ruff check --no-cache
	$(LINT_PREFIX)/bin/ruff format --no-cache --check
	$(MYPY) benches/runner examples
	cd compat && MYPYPATH=.:abi $(MYPY) --python-executable $(REFERENCE_PREFIX)/bin/python \
	  $$(git ls-files '*.py' | grep -v 'test_\|^servers/')
	cd compat && MYPYPATH=. $(MYPY) --python-executable $(REFERENCE_PREFIX)/bin/python \
	  servers/conftest.py
