# make check-memory         the C tests under valgrind, and the threaded ones under ThreadSanitizer
# make check-memory-quick   a part of each
# make fuzz                 each parser for FUZZ_SECONDS; FUZZ_TARGETS picks some
# make soak                 SOAK_CONNECTIONS with churn, and much else, for SOAK_SECONDS

SOAK_SECONDS ?= 600
SOAK_CONNECTIONS ?= 9000
FUZZ_SECONDS ?= 10
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard fuzz/*.c)))
# Areas of capi-tests/. None means all.
VALGRIND_AREAS ?=
THREAD_AREAS ?= async async_floods pool fs_pool fs_poll dns signal sync thread metrics

HOST = $(shell rustc --print host-tuple)
# The sweep stands in for libc, as these tools do.
run_areas = CAPI_AREAS='$(1)' $(CARGO) test --locked --test capi -- \
  --skip sweep:: --skip exports:: --skip lists::
# $(call instrumented,NAME,FLAGS) builds the library into $(call instrumented_folder,NAME).
instrumented = RUSTFLAGS='$(2)' $(CARGO) build --locked --lib --package ruv --target $(HOST) \
  --target-dir $(TARGET_DIR)/$(1) && ln -sf libuv.so $(call instrumented_folder,$(1))/libuv.so.1
instrumented_folder = $(TARGET_DIR)/$(1)/$(HOST)/debug

.PHONY: check-memory check-memory-quick check-valgrind check-threads fuzz fuzz-library soak

check-memory: check-valgrind check-threads

check-memory-quick:
	$(MAKE) check-memory THREAD_AREAS='async fs_pool' \
	  VALGRIND_AREAS='handle ipc fs_request net_reentry process_reentry'

VALGRIND := valgrind -q --error-exitcode=1 --fair-sched=yes --vgdb=no --leak-check=full \
  --errors-for-leak-kinds=definite --show-leak-kinds=definite

check-valgrind: library
	CAPI_LIBRARY_DIR=$(LIBRARY_DIR) CAPI_SKIP=reliability/valgrind-skips.txt CHECK_SLOWDOWN=10 \
	  CAPI_RUNNER='$(VALGRIND)' $(call run_areas,$(VALGRIND_AREAS))

# The runtime is the C compiler's, which sees `memcpy` by itself and has no entry point for it.
THREAD_FLAGS := -Zsanitizer=thread -Cunsafe-allow-abi-mismatch=sanitizer \
  -Cllvm-args=-tsan-instrument-memintrinsics=0
THREAD_OPTIONS := halt_on_error=1 die_after_fork=0 atexit_sleep_ms=0 \
  suppressions=$(abspath reliability/thread-suppressions.txt)

check-threads:
	export RUSTC_BOOTSTRAP=1; $(call instrumented,threads,$(THREAD_FLAGS))
	CAPI_LIBRARY_DIR=$(call instrumented_folder,threads) CAPI_FLAGS=-fsanitize=thread \
	  CAPI_SKIP=reliability/thread-skips.txt CHECK_SLOWDOWN=10 \
	  TSAN_OPTIONS='$(THREAD_OPTIONS)' $(call run_areas,$(THREAD_AREAS))

FUZZ_FLAGS := -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3 \
  -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
  -Cllvm-args=-sanitizer-coverage-trace-compares

fuzz: $(FUZZ_TARGETS:%=fuzz-%)

fuzz-library:
	$(call instrumented,fuzz,$(FUZZ_FLAGS))

fuzz-%: fuzz/%.c fuzz-library
	@mkdir -p $(BUILD_DIR)/fuzz/$*-corpus
	clang -std=gnu11 -g -O1 $(CWARN) -fsanitize=fuzzer -rdynamic -Iinclude $< \
	  -L$(call instrumented_folder,fuzz) -luv \
	  -Wl,--disable-new-dtags,-rpath,$(call instrumented_folder,fuzz) -o $(BUILD_DIR)/fuzz/$*
	cd $(BUILD_DIR)/fuzz && ./$* -max_total_time=$(FUZZ_SECONDS) -timeout=20 -max_len=2048 \
	  -len_control=0 -dict=$(abspath fuzz/words.dict) -verbosity=0 -print_funcs=0 \
	  -print_final_stats=1 $*-corpus

soak: library
	@mkdir -p $(BUILD_DIR)
	$(CC) -std=gnu11 -O2 -g $(CWARN) -pthread -Iinclude $(wildcard reliability/soak/*.c) \
	  -L$(LIBRARY_DIR) -luv -Wl,--disable-new-dtags,-rpath,$(LIBRARY_DIR) -o $(BUILD_DIR)/soak
	$(BUILD_DIR)/soak $(SOAK_SECONDS) $(SOAK_CONNECTIONS)
