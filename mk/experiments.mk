# What the experiments need beyond the library. Included by the Makefile.

PARTS += lib/numawise/openmp-barrier.so

# Without an OpenMP runtime the module is empty, and bench sync says so.
OPENMP_FLAG = $(shell echo 'int main(void) { return omp_pause_resource_all(omp_pause_soft); }' | \
  $(CC) $(CPPFLAGS) -fopenmp -include omp.h $(LDFLAGS) -x c - -o /dev/null 2>/dev/null && echo -fopenmp)

$(BUILD)/lib/numawise/openmp-barrier.so: src/experiments/openmp_module.c src/experiments/openmp_module.h Makefile
	$(call step,CC)
	$(Q)$(CC) $(OWN_CFLAGS) $(CFLAGS) -O2 $(OPENMP_FLAG) -fPIC -shared $(LDFLAGS) $< -ldl -o $@

# The instructions of these loops are what is measured, whatever flags the rest is built with.
$(BUILD)/obj/src/experiments/timed_loops.cpp.o: override CXXFLAGS += \
  -O2 -fno-lto -fno-fast-math -fno-tree-vectorize -fno-tree-slp-vectorize -falign-loops=32
