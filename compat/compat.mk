# Checks against libuv itself and against real programs; compat/README.md describes them.

REFERENCE_PREFIX ?= $(CURDIR)/.compat/env
REFERENCE := $(REFERENCE_PREFIX)/.installed
DEBIAN_PREFIX ?= $(CURDIR)/.compat/debian
DEBIAN := $(DEBIAN_PREFIX)/.unpacked
INCLUDE_DIR ?= $(CURDIR)/include
SEEDS ?= 500
FIRST_SEED ?= 0

$(REFERENCE): compat/environment.yml
	micromamba create --yes --quiet --override-channels --channel conda-forge \
	  --prefix $(REFERENCE_PREFIX) --file $<
	touch $@

$(DEBIAN): compat/servers/unpack.sh
	sh $< $(DEBIAN_PREFIX)
	touch $@

DIFFERENTIAL_SOURCES := $(filter-out %/altered.c,$(wildcard compat/differential/*.c))

# Built against libuv's header, as the programs that ruv is swapped into were. -rdynamic lets
# the program's own clock, poll and resolver take the place of libc's.
$(BUILD_DIR)/differential: $(DIFFERENTIAL_SOURCES) $(wildcard compat/differential/*.h) $(REFERENCE)
	mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -O1 -g $(CWARN) -pthread -rdynamic -o $@ \
	  -I$(REFERENCE_PREFIX)/include $(DIFFERENTIAL_SOURCES) -L$(REFERENCE_PREFIX)/lib -luv

$(BUILD_DIR)/altered.so: compat/differential/altered.c $(REFERENCE)
	mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE $(CWARN) -shared -fPIC -o $@ -I$(REFERENCE_PREFIX)/include $< -ldl

COMPAT_PYTEST = LIBRARY_DIR='$(LIBRARY_DIR)' INCLUDE_DIR='$(INCLUDE_DIR)' BUILD_DIR='$(BUILD_DIR)' \
  REFERENCE_PREFIX='$(REFERENCE_PREFIX)' DEBIAN_PREFIX='$(DEBIAN_PREFIX)' \
  CC='$(CC)' CXX='$(CXX)' SEEDS='$(SEEDS)' FIRST_SEED='$(FIRST_SEED)' \
  $(REFERENCE_PREFIX)/bin/python -m pytest $(if $(ONLY),-k '$(ONLY)')

.PHONY: compat compat-hosts compat-abi compat-differential compat-servers compat-cases

compat: compat-hosts compat-abi compat-differential compat-servers compat-cases

compat-hosts: library $(REFERENCE)
	@$(COMPAT_PYTEST) compat/hosts

compat-abi: library $(REFERENCE)
	@$(COMPAT_PYTEST) compat/abi

compat-differential: library $(BUILD_DIR)/differential $(BUILD_DIR)/altered.so
	@$(COMPAT_PYTEST) compat/differential

compat-servers: library $(REFERENCE) $(DEBIAN)
	@$(COMPAT_PYTEST) compat/servers

# A run that ends without a result, as when a program does not compile, counts as one failure.
compat-cases: $(REFERENCE)
	@CAPI_LIBUV_PREFIX='$(REFERENCE_PREFIX)' cargo test --test capi -- --format terse $(ONLY) \
	  | awk 'BEGIN { failed = 1 } { print } /^test result:/ { passed = $$4; failed = $$6 } \
	      END { printf "%d passed, %d failed\n", passed, failed; exit failed > 0 || passed == 0 }'
