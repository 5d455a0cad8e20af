# The C build. Run from the top folder. It installs nothing: a binary whose library is missing is left out.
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
probe = $(shell CC='$(CC)' MPICC='$(MPICC)' CPPFLAGS='$(CPPFLAGS)' LDFLAGS='$(LDFLAGS)' sh setup/probe.sh $(1))
ifneq ($(HWLOC),no)
hwloc := $(call probe,hwloc)
endif
gmp := $(call probe,gmp)
crypto := $(call probe,crypto)
mpicc := $(call probe,mpi)
compile_only = $(filter-out -l% -L% -Wl%,$(1))

version := $(shell sed -n 's/^__version__ = "\(.*\)"/\1/p' harness/montbench/__init__.py 2>/dev/null)
# The transform is exact only if products and sums are rounded just where its code says.
code_flags := $(strip -std=gnu11 -g $(CFLAGS) $(OPT) -ffp-contract=off -DWORD_BITS=$(WORD) $(if $(CHECKED),,-DNDEBUG))
warnings := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wno-psabi
flags := $(code_flags) $(warnings) $(CPPFLAGS) -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Icommon -I$(BUILD)/obj
flags += -fPIC -fno-semantic-interposition $(if $(hwloc),-DHAVE_HWLOC) $(if $(crypto),-DHAVE_CRYPTO)

objects_in = $(patsubst %,$(BUILD)/obj/%.o,$(sort $(shell find $(1) -name '*.[cS]')))
common := $(call objects_in,common)
all_objects := $(call objects_in,common omp_pfios mpi_pshs peers)

present := $(filter $(or $(ONLY),%),omp_pfios $(if $(mpicc),mpi_pshs) $(if $(and $(gmp),$(crypto)),peers))
absent := $(filter-out $(present),mpi_pshs peers)

.PHONY: binaries FORCE
.DELETE_ON_ERROR:
.SUFFIXES:

binaries: $(addprefix $(BUILD)/bin/,$(present))
	@rm -f $(addprefix $(BUILD)/bin/,$(absent))
	$(if $(mpicc),,@echo "montbench: leaving out mpi_pshs, since $(or $(MPICC),mpicc) cannot build an MPI program" >&2)
	$(if $(strip $(chosen)),@printf '%s\n' $(foreach name,$(chosen),'$(name) = $($(name))') >$(BUILD)/toolchain.mk)

# Every binary links the same compiled core.
$(BUILD)/bin/omp_pfios: $(call objects_in,omp_pfios) $(common)
$(BUILD)/bin/mpi_pshs: $(call objects_in,mpi_pshs) $(common)
$(BUILD)/bin/peers: $(call objects_in,peers) $(common)

compiler = $(CC)
# smpicc puts a C header before every file, so a build for SimGrid names another compiler for assembly.
$(BUILD)/obj/%.S.o: compiler = $(or $(ASSEMBLER),$(CC))
$(BUILD)/obj/mpi_pshs/%.o: compiler = $(mpicc)
$(BUILD)/obj/omp_pfios/%.o: extra = -fopenmp
$(BUILD)/obj/peers/%.o: extra = $(call compile_only,$(gmp) $(crypto))
$(BUILD)/obj/common/cli/%.o: extra = $(call compile_only,$(hwloc) $(crypto))
# The witness must strain a core equally at every optimisation level.
$(BUILD)/obj/common/cli/calm/witness.c.o: extra = -O2
# Vector code is confined to these files, and is called only on a CPU that has its instructions.
ifneq ($(filter x86_64%,$(shell $(CC) -dumpmachine)),)
%_avx2.c.o: extra = -mavx2 -mfma
%_avx512.c.o: extra = -mavx512f -mavx512dq -mavx512ifma -mbmi2
endif
link_omp_pfios = $(CC) -fopenmp
link_mpi_pshs = $(mpicc)
link_peers = $(CC)
libraries_omp_pfios = -ldl
# conda's wrapper leaves it to us to say where its libraries are.
libraries_mpi_pshs = $$(prefix=$$(dirname "$$(cat $(BUILD)/mpicc.path)")/..; test -d "$$prefix/conda-meta" && echo "-Wl,-rpath,$$prefix/lib")
libraries_peers = $(gmp)

$(addprefix $(BUILD)/bin/,omp_pfios mpi_pshs peers):
	@mkdir -p $(@D)
	@echo "linking $@"
	@$(link_$(@F)) $(code_flags) $^ -o $@ $(LDFLAGS) $(libraries_$(@F)) $(hwloc) $(crypto) -lrt

$(BUILD)/obj/%.o: % $(BUILD)/obj/build_info.h
	@mkdir -p $(@D)
	@$(compiler) $(flags) $(extra) -MMD -MP -c $< -o $@

# Rewritten only when it would differ, which rebuilds everything. mpicc.path leads the harness to the launcher.
export BUILD_FLAGS := $(code_flags)
export BUILD_LIBRARIES := $(flags) $(LDFLAGS) $(hwloc) $(gmp) $(crypto) $(mpicc)
$(BUILD)/obj/build_info.h: FORCE
	@mkdir -p $(@D)
	@{ $(if $(mpicc),realpath -s "$$(command -v $(lastword $(mpicc)))",true); } >$(BUILD)/mpicc.path
	@{ define() { printf '#define BUILD_%s "%s"\n' "$$1" "$$(printf %s "$$2" | sed 's/[\\"]/\\&/g')"; }; \
	   define VERSION '$(version)'; define COMPILER "$$($(CC) --version | head -n 1)"; define FLAGS "$$BUILD_FLAGS"; \
	   define LIBRARIES "$$BUILD_LIBRARIES $$($(if $(mpicc),$(mpicc) -show 2>/dev/null,true) | tr '\n' ' '; :)"; } >$@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

-include $(all_objects:.o=.d)
