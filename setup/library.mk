# libmont: the core without the front end, on OpenMP threads. Run from the top folder.
include setup/binaries.mk
PREFIX ?= /usr/local
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)
export PREFIX DESTDIR

core := $(filter-out $(addprefix $(BUILD)/obj/common/,cli/% rsa/% prime/% base/fatal.c.o),$(common))
threads := $(addprefix $(BUILD)/obj/omp_pfios/,thread_team.c.o auto.c.o)
$(BUILD)/obj/library/%.o: extra = -Iomp_pfios
-include $(BUILD)/obj/library/*.d

# One object in which only the mont_ names are global, so that the static library hides the rest too.
$(BUILD)/lib/mont.o: $(call objects_in,library) $(core) $(threads)
	@mkdir -p $(@D)
	@$(CC) -r -nostdlib $^ -o $@
	@$(OBJCOPY) --wildcard --keep-global-symbol='mont_*' $@

$(BUILD)/lib/libmont.a: $(BUILD)/lib/mont.o
	@rm -f $@ && $(AR) rcs $@ $<

$(BUILD)/lib/libmont.so.1: $(BUILD)/lib/mont.o
	@$(CC) -shared -fopenmp -Wl,-soname,$(@F) $< -o $@ $(link_flags) -lm

.PHONY: install
install: binaries $(BUILD)/lib/libmont.a $(BUILD)/lib/libmont.so.1
	@set -e; to="$$DESTDIR$$PREFIX"; \
	install -d "$$to/bin" "$$to/include" "$$to/lib/pkgconfig"; \
	install $(BUILD)/bin/* "$$to/bin"; \
	install -m 644 library/mont.h "$$to/include"; \
	install -m 644 $(BUILD)/lib/libmont.a $(BUILD)/lib/libmont.so.1 "$$to/lib"; \
	ln -sf libmont.so.1 "$$to/lib/libmont.so"; \
	printf '%s\n' "prefix=$$(realpath -ms "$$PREFIX" | sed 's/ /\\ /g')" 'Name: mont' \
	    'Description: Modular multiplication and exponentiation of big numbers' 'Version: $(version)' \
	    'Cflags: -I$${prefix}/include' 'Libs: -L$${prefix}/lib -lmont' 'Libs.private: -fopenmp -lm' \
	    >"$$to/lib/pkgconfig/mont.pc"; \
	echo "installed the binaries, libmont and mont.h in $$to"
