# make bench-watching     recursive watching beside Node.js's; docs/watching.md explains the figures

WATCHING_FOLDERS ?= 10000 100000

.PHONY: bench-watching

bench-watching: $(BUILD_DIR)/watching $(REFERENCE)
	@for folders in $(WATCHING_FOLDERS); do \
	  $< $$folders $(BENCH_PREFIX)/bin/node $(CURDIR)/benches/watching/watching.mjs || exit; \
	done

$(BUILD_DIR)/watching: benches/watching/watching.c library
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -O2 $(CWARN) -Iinclude $< -L$(LIBRARY_DIR) -Wl,-rpath,$(LIBRARY_DIR) -luv -o $@
