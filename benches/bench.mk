# make bench                  every workload in every setting; saves $(BENCH_RESULTS)
# make bench BENCH='ARGS'     a run of your choice, which saves nothing; try BENCH=--help
# make bench-docs             puts the saved results in docs/performance.md and its chart

BENCH_PROGRAM := $(BUILD_DIR)/bench
BENCH_RESULTS := $(BUILD_DIR)/bench.json
BENCH_SOURCES := $(wildcard benches/c/*.c)
BENCH_PREFIX = $(abspath $(REFERENCE_PREFIX))
BENCH ?= --json $(BENCH_RESULTS)

.PHONY: bench bench-docs

bench: library $(BENCH_PROGRAM)
	@python3 -m benches.runner.measure --program $(BENCH_PROGRAM) --node $(BENCH_PREFIX)/bin/node \
	  --ruv $(LIBRARY_DIR)/libuv.so.1 --libuv $(BENCH_PREFIX)/lib/libuv.so.1 $(BENCH)

bench-docs:
	python3 -m benches.runner.publish $(BENCH_RESULTS) \
	  --page docs/performance.md --chart docs/performance.svg

# Built once, against libuv; LD_PRELOAD then chooses the library.
$(BENCH_PROGRAM): $(BENCH_SOURCES) benches/c/bench.h $(REFERENCE)
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -O2 -g $(CWARN) -pthread -I$(BENCH_PREFIX)/include $(BENCH_SOURCES) \
	  -L$(BENCH_PREFIX)/lib -Wl,-rpath,$(BENCH_PREFIX)/lib -luv -lutil -o $@
