# The C build. Run from the top folder. It installs nothing: a binary whose library is missing is left out.
include setup/surroundings.mk
BUILD ?= build
OPT ?= -O3

# Compilers named on the command line are remembered, so that the harness builds with them too.
TOOLCHAIN ?= $(BUILD)/toolchain.mk
chosen := $(foreach name,CC MPICC,$(if $(findstring command,$(origin $(name))),$(name)))
-include $(TOOLCHAIN)
ifeq ($(origin CC),default)
CC := $(if $(shell command -v cc),cc,$(CURDIR)/.deps/bin/cc)
endif

ifndef WORD
WORD := $(if $(shell $(CC) -dM -E - </dev/null | grep __SIZEOF_INT128__),64,32)
endif
ifeq ($(filter 32 64,$(WORD)),)
$(error WORD must be 32 or 64, not '$(WORD)')
endif

export CC MPICC CPPFLAGS LDFLAGS
for_probe = $(foreach name,CC MPICC CPPFLAGS LDFLAGS,$(name)='$(subst ','\'',$($(name)))')
probe = $(shell $(for_probe) sh setup/probe.sh $(1))
ifneq ($(HWLOC),no)
hwloc := $(call probe,hwloc)
endif
gmp := $(call probe,gmp)
crypto := $(call probe,crypto)
mpicc := $(call probe,mpi)
compile_only = $(filter-out -l% -L% -Wl%,$(1))

version := $(shell sed -n 's/^__version__ = "\(.*\)"/\1/p' harness/montbench/__init__.py 2>/dev/null)
# Where flags disagree the last wins, so ours follow the user's. common/engine/vector/rounding.h says why some are exact.
exact_flags := $(call probe,exact)
own_flags := $(OPT) $(exact_flags) -DWORD_BITS=$(WORD) $(if $(CHECKED),-UNDEBUG,-DNDEBUG)
warnings := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wno-psabi
# Full debugging information would double the time of a build. A -g in CFLAGS gives it.
flags := -std=gnu11 -g1 $(warnings) -Icommon -Iown_engines $(CPPFLAGS) $(CFLAGS) $(own_flags) -D_GNU_SOURCE
flags += -D_FILE_OFFSET_BITS=64 -fPIC -fno-semantic-interposition $(if $(hwloc),-DHAVE_HWLOC) $(if $(crypto),-DHAVE_CRYPTO)
flags += $(if $(filter smpicc,$(CC)),-include mpi_pshs/simulation.h)
# -Ofast would link in code that changes the floating-point mode of the whole process.
link_flags := $(patsubst -Ofast,-O3,-g $(CFLAGS) $(LDFLAGS) $(own_flags))
system_libraries := -pthread -lm -lrt -ldl

objects_in = $(patsubst %,$(BUILD)/obj/%.o,$(sort $(shell find $(1) -name '*.[cS]')))
# One of the engines is also the worked example for users.
core_sources := common own_engines/examples/bipartite.c
common := $(call objects_in,$(core_sources))
all_objects := $(call objects_in,$(core_sources) omp_pfios mpi_pshs peers)

present := $(filter $(or $(ONLY),%),omp_pfios $(if $(mpicc),mpi_pshs) $(if $(and $(gmp),$(crypto)),peers))
absent := $(filter-out $(present),mpi_pshs peers)

# A part that the last build had may be out of reach only for now, as when its module is not loaded.
made := $(BUILD)/made
parts := $(if $(mpicc),MPI) $(if $(gmp),GMP) $(if $(crypto),OpenSSL) $(if $(hwloc)$(filter no,$(HWLOC)),hwloc)
last_parts := $(shell cat $(made)/parts 2>/dev/null) $(if $(wildcard $(BUILD)/bin/mpi_pshs),MPI)
lost := $(sort $(filter-out $(parts),$(last_parts) $(if $(wildcard $(BUILD)/bin/peers),GMP OpenSSL)))
export BUILD_SETTINGS := $(CC) $(CPPFLAGS) $(CFLAGS) $(OPT) $(WORD) $(CHECKED)
has_new_compiler := $(filter-out $(or $(shell cat $(made)/compiler 2>/dev/null),$(CC)),$(CC))

.PHONY: binaries FORCE
.DELETE_ON_ERROR:
.SUFFIXES:

ifneq ($(if $(has_new_compiler),,$(lost)),)
binaries:
	@echo "montbench: the binaries in $(BUILD)/bin are kept. They were built with $(lost), which cannot be found now." >&2
	@printf '%s\n' "$$BUILD_SETTINGS" | cmp -s - $(made)/settings && \
	    test -z "$$(find $(core_sources) omp_pfios mpi_pshs peers own_engines/*.h -type f -newer $(made)/settings)" || { \
	    echo "They are out of date. Load that module again, or remove $(BUILD) to build without it." >&2; exit 1; }
else
binaries: $(addprefix $(BUILD)/bin/,$(present))
	@mkdir -p $(made)
	@for stale in $(wildcard $(addprefix $(BUILD)/bin/,$(absent))); do \
	    mv $$stale $(made) && echo "montbench: moved $$stale, from another compiler, into $(made)" >&2; done
	@echo $(filter-out $(if $(hwloc),,hwloc),$(parts)) >$(made)/parts
	@printf '%s\n' "$$CC" >$(made)/compiler
	@printf '%s\n' "$$BUILD_SETTINGS" >$(made)/settings
	@sh setup/revision.sh >$(BUILD)/revision
	@{ $(if $(mpicc),realpath -s "$$(command -v $(lastword $(mpicc)))",true); } >$(BUILD)/mpicc.path
	$(if $(mpicc),,@echo "montbench: leaving out mpi_pshs, since $(or $(MPICC),mpicc) cannot build an MPI program" >&2)
	$(if $(strip $(chosen)),@printf '%s\n' $(foreach name,$(chosen),'$(name) = $($(name))') >$(BUILD)/toolchain.mk)
endif

# Every binary links the same compiled core.
$(BUILD)/bin/omp_pfios: $(call objects_in,omp_pfios) $(common)
$(BUILD)/bin/mpi_pshs: $(call objects_in,mpi_pshs) $(common)
$(BUILD)/bin/peers: $(call objects_in,peers) $(common)

compiler = $(CC)
# smpicc puts a C header before every file, so a build for SimGrid names another compiler for assembly.
$(BUILD)/obj/%.S.o: compiler = $(or $(ASSEMBLER),$(CC))
$(BUILD)/obj/mpi_pshs/%.o: compiler = $(mpicc)
$(BUILD)/obj/own_engines/%.o: extra = -DMB_WORD_BITS=$(WORD)
$(BUILD)/obj/omp_pfios/%.o: extra = -fopenmp
$(BUILD)/obj/peers/%.o: extra = $(call compile_only,$(gmp) $(crypto))
$(BUILD)/obj/common/cli/%.o: extra = $(call compile_only,$(hwloc) $(crypto))
# Only these read build_info.h. The others compile alike in every folder, so that a compiler cache can share them.
$(BUILD)/obj/common/cli/cli.c.o $(BUILD)/obj/common/cli/commands/machine.c.o: extra += -I$(BUILD)/obj
# The calibration loop must strain a core equally at every optimisation level.
$(BUILD)/obj/common/cli/calm/calibration.c.o: extra = -O2
# Vector code is confined to these files, and is called only on a CPU that has its instructions.
ifneq ($(filter x86_64%,$(shell $(CC) -dumpmachine)),)
%_avx2.c.o: extra = -mavx2 -mfma
%_avx512.c.o: extra = -mavx512f -mavx512dq -mavx512ifma -mbmi2
endif
link_omp_pfios = $(CC) -fopenmp
link_mpi_pshs = $(mpicc)
link_peers = $(CC)
libraries_mpi_pshs = $(shell sh setup/rpath.sh $(lastword $(mpicc)))
libraries_peers = $(gmp)

# A link that fails or is stopped must leave the last binary in place.
.PRECIOUS: $(addprefix $(BUILD)/bin/,omp_pfios mpi_pshs peers)
$(addprefix $(BUILD)/bin/,omp_pfios mpi_pshs peers):
	@mkdir -p $(@D)
	@echo "linking $@"
	@$(link_$(@F)) $^ -o $(BUILD)/obj/$(@F).new $(link_flags) -Wl,--dynamic-list=setup/exported.list \
	    $(libraries_$(@F)) $(hwloc) $(crypto) $(system_libraries)
	@mv $(BUILD)/obj/$(@F).new $@

$(BUILD)/obj/%.o: % $(BUILD)/obj/build_info.h
	@mkdir -p $(@D)
	@$(compiler) $(flags) $(extra) -MMD -MP -c $< -o $@

# Rewritten only when it would differ, which rebuilds everything.
export BUILD_FLAGS := $(strip $(flags))
export BUILD_LINKED_WITH := $(strip $(link_flags) $(hwloc) $(gmp) $(crypto) $(system_libraries))
export BUILD_MPICC := $(mpicc)
# The harness compiles a user's own engine with this, so that it gets the same compiler and flags as ours.
export BUILD_ENGINE_COMPILER := $(strip $(CC) -std=gnu11 $(CPPFLAGS) $(subst -DWORD_BITS,-DMB_WORD_BITS,$(link_flags)))
$(BUILD)/obj/build_info.h: FORCE
	@mkdir -p $(@D)
	@{ define() { printf '#define BUILD_%s "%s"\n' "$$1" "$$(printf %s "$$2" | sed 's/[\\"]/\\&/g')"; }; \
	   define VERSION '$(version)'; define COMPILER "$$($(CC) --version | head -n 1)"; define FLAGS "$$BUILD_FLAGS"; \
	   define COMMAND "$$CC $$BUILD_FLAGS"; define LINKED_WITH "$$BUILD_LINKED_WITH"; \
	   define ENGINE_COMPILER "$$BUILD_ENGINE_COMPILER"; \
	   define MPI_WRAPPER "$(if $(mpicc),$$BUILD_MPICC: $$($(mpicc) -show 2>/dev/null | tr '\n' ' '))"; } >$@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

-include $(all_objects:.o=.d)
