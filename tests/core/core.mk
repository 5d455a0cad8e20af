# Links the C tests against the objects of a build.
include setup/binaries.mk

$(BUILD)/core_test: $(call objects_in,tests/core) $(filter-out %/main.c.o,$(call objects_in,omp_pfios)) $(common)
	@$(CC) -fopenmp $^ -o $@ $(link_flags) $(gmp) $(hwloc) $(crypto) $(system_libraries)

$(BUILD)/obj/tests/%.o: extra = -Iomp_pfios $(call compile_only,$(gmp))
-include $(wildcard $(BUILD)/obj/tests/core/*.d)
