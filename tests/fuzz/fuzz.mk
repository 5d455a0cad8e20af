# libFuzzer targets on a checked build. `make fuzz` runs each for SECONDS.
BUILD = build/tests/fuzz
CC = clang
OPT = -O1
CHECKED = 1
CFLAGS = -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
TOOLCHAIN = /dev/null
include setup/binaries.mk

SECONDS ?= 600
LIMIT ?= -max_total_time=$(SECONDS)
targets := eval_parser rsa_block engines
shared := $(filter-out %/main.c.o,$(call objects_in,omp_pfios)) $(common)

.PHONY: fuzz $(targets)
fuzz: $(targets)
engines: | eval_parser rsa_block # its threads crawl beside busy processes

# Leaks are looked for once, at the end, since libcrypto's caches would start a search after every input.
$(targets): %: $(BUILD)/%
	@mkdir -p $<.corpus
	@$< $<.corpus -dict=tests/fuzz/words.dict -artifact_prefix=$<. -timeout=60 -verbosity=0 \
	    -detect_leaks=0 -print_final_stats=1 $(LIMIT)

$(addprefix $(BUILD)/,$(targets)): $(BUILD)/%: $(BUILD)/obj/tests/fuzz/%.c.o $(shared)
	@$(CC) -fopenmp $^ -o $@ $(link_flags) -fsanitize=fuzzer $(gmp) $(hwloc) $(crypto) $(system_libraries)

$(BUILD)/obj/tests/%.o: extra = -Iomp_pfios -fopenmp $(call compile_only,$(gmp))
-include $(wildcard $(BUILD)/obj/tests/fuzz/*.d)
