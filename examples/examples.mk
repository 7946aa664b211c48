.PHONY: demo

# The older RPATH tag outranks LD_LIBRARY_PATH, so no other libuv can take our place.
demo: library
	@mkdir -p '$(BUILD_DIR)'
	$(CC) -std=gnu11 $(CWARN) -Iinclude examples/demo.c -o '$(BUILD_DIR)/demo' \
	  -L'$(LIBRARY_DIR)' -luv -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../release'
	@'$(BUILD_DIR)/demo'
