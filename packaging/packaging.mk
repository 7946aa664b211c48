# Installing and packaging; docs/install.md describes the settings, which install.sh reads.

OBJCOPY ?= objcopy
export PREFIX LIBDIR DESTDIR

# Relative, because make cannot name a file whose path has a space.
STAGE := $(or $(CARGO_TARGET_DIR),target)/make/stage
STAGED := $(STAGE)/libuv.so $(STAGE)/libuv.a $(STAGE)/ruv
MANIFESTS := Cargo.toml Cargo.lock

.PHONY: all install uninstall dist test-install always

all: library $(STAGED)

# make, not Cargo, decides whether these are current, so that `sudo make install` needs no Cargo.
$(STAGE)/libuv.so: $(MANIFESTS) build.rs $(shell find src -name '*.rs')
	@$(MAKE) --no-print-directory library
	install -D '$(LIBRARY_DIR)/libuv.so' $@

# One object in which only the API is global, so that it links beside other Rust libraries.
# Groups are dissolved first: the linker would otherwise drop ours in favour of theirs, and leave
# our unwinding tables pointing at a local symbol that is gone.
$(STAGE)/libuv.a: $(STAGE)/libuv.so
	$(LD) -r --force-group-allocation -u uv_run '$(LIBRARY_DIR)/libuv.a' -o $(STAGE)/uv.o
	$(OBJCOPY) --wildcard --keep-global-symbol='uv_*' --keep-global-symbol='ruv_*' \
	  --remove-section=.llvmbc --remove-section=.llvmcmd --strip-debug $(STAGE)/uv.o
	rm -f $@
	$(AR) rcsD $@ $(STAGE)/uv.o

# Changes only when the way from bin to LIBDIR does, which the launcher has built in.
$(STAGE)/libdir: always
	@mkdir -p $(@D)
	@way=$$(sh packaging/install.sh libdir-from-bin) && \
	  { echo "$$way" | cmp -s - $@ || echo "$$way" > $@; }

# The default way is left unsaid, so that the launcher of a plain build serves.
$(STAGE)/ruv: $(STAGE)/libdir $(MANIFESTS) $(shell find launcher -name '*.rs' -o -name Cargo.toml)
	grep -qxF ../lib $< || export RUV_LIBDIR_FROM_BIN="$$(cat $<)"; \
	  $(CARGO) build --release --locked --workspace
	install '$(LIBRARY_DIR)/ruv' $@

install: $(STAGED)
	@sh packaging/install.sh install $(STAGE)

uninstall:
	@sh packaging/install.sh uninstall

dist: override LIBDIR := lib
dist: $(STAGED)
	@sh packaging/install.sh dist $(STAGE) '$(TARGET_DIR)/dist'

# Needs git, pkg-config and CMake.
test-install:
	bash packaging/test/run.sh
