# What the experiments and solvers need beyond the library. Included by the Makefile.

PARTS += lib/numawise/openmp.so lib/numawise/tbb.so lib/numawise/scotch.so

# A module whose library is missing is empty. The build says so, and so does bench when it is asked for.
OPENMP_FLAG = $(shell echo 'int main(void) { return omp_pause_resource_all(omp_pause_soft); }' | \
  $(CC) $(CPPFLAGS) -fopenmp -include omp.h $(LDFLAGS) -x c - -o /dev/null 2>/dev/null && echo -fopenmp)
TBB_FLAGS = $(shell echo 'int main() { return TBB_VERSION_MAJOR; }' | $(CXX) $(CPPFLAGS) $(DEPS_INCLUDES) \
  -include oneapi/tbb/version.h $(LDFLAGS) $(DEPS_LIBRARIES) -x c++ - -ltbb -o /dev/null 2>/dev/null && echo -DWITH_TBB -ltbb)
SCOTCH_FLAGS = $(shell $(CC) $(OWN_CFLAGS) $(DEPS_INCLUDES) -DWITH_SCOTCH -fPIC -shared $(LDFLAGS) $(DEPS_LIBRARIES) \
  $< -lscotch -lscotcherr -o /dev/null 2>/dev/null && echo -DWITH_SCOTCH -lscotch -lscotcherr)
or_say_without = $(or $(1),$(info $(empty)  Building without $(2), which was not found.))

$(BUILD)/lib/numawise/openmp.so: src/schedule/modules/openmp.c src/schedule/openmp_module.h Makefile
	$(call step,CC)
	$(Q)$(CC) $(OWN_CFLAGS) $(CFLAGS) -O2 $(call or_say_without,$(OPENMP_FLAG),OpenMP) -fPIC -shared $(LDFLAGS) \
	  $(COMPILERS_LIBRARIES) $< -ldl -o $@

# These two are built again when their library has been installed or updated since.
$(BUILD)/lib/numawise/scotch.so: src/schedule/modules/scotch.c src/schedule/scotch_module.h Makefile \
  $(wildcard /usr/include/scotch /usr/include/scotch.h $(DEPS)/include/scotch.h)
	$(call step,CC)
	$(Q)$(CC) $(OWN_CFLAGS) $(DEPS_INCLUDES) $(CFLAGS) -fPIC -shared $(LDFLAGS) $(DEPS_LIBRARIES) $< \
	  $(call or_say_without,$(SCOTCH_FLAGS),Scotch) -o $@

$(BUILD)/lib/numawise/tbb.so: src/schedule/modules/tbb.cpp src/schedule/tbb_module.hpp Makefile \
  $(wildcard /usr/include/oneapi/tbb $(DEPS)/include/oneapi/tbb)
	$(call step,CXX)
	$(Q)$(CXX) $(OWN_CXXFLAGS) -fvisibility=default $(CXXFLAGS) -shared -Wl,--as-needed $(LDFLAGS) $(DEPS_LIBRARIES) $< \
	  $(call or_say_without,$(TBB_FLAGS),oneTBB) -o $@

# The instructions of these loops are what is measured, whatever flags the rest is built with.
TIMED_LOOPS := $(call objects,$(TIMED_SOURCES))
$(TIMED_LOOPS): PRECOMPILED =
$(TIMED_LOOPS): override CXXFLAGS += \
  -O2 -fno-lto -fno-fast-math -ffp-contract=off -fno-tree-vectorize -fno-tree-slp-vectorize -falign-loops=32
