# Tests, speed comparisons and linters. Included by the Makefile.

.PHONY: test-programs run-tests run-built-tests ci test-unit test-cli test-guest renew-expected
UNIT := $(BUILD)/tests/unit
PYTHON ?= $(shell $(PACKAGES) python)
PYTEST = NUMAWISE_BUILD='$(abspath $(BUILD))' CC='$(CC)' CXX='$(CXX)' $(WITH_DEPS) $(PYTHON) -B -m pytest $(PYTEST_FLAGS)
# For the tests with the mark "parallel"; see tests/conftest.py. The others want the CPUs to themselves.
SIDE_BY_SIDE = $(shell $(PYTHON) -c 'import xdist' 2>/dev/null && echo --numprocesses=2 --dist=loadfile)
guest_FLAGS = $(SIDE_BY_SIDE)
CATCH_LIBS = $(shell $(FIND_LIBRARY) --libs catch2 2>/dev/null)

$(UNIT): $(call objects_in,tests/unit) $(LIBRARY)
	$(call step,LINK)
	$(Q)$(CXX) $(CXXFLAGS) $(LDFLAGS) $(DEPS_LIBRARIES) $^ $(CATCH_LIBS) -lrapidcheck $(HWLOC_LIBS) $(NUMA_LIBS) -pthread -ldl -o $@

# Optimising the tests would double their compile time. Their precompiled header has Catch2 and RapidCheck too.
UNIT_HEADER := $(BUILD)/obj/unit.hpp
UNIT_OBJECTS := $(call objects_in,tests/unit)
$(UNIT_OBJECTS) $(UNIT_HEADER).gch: private override CXXFLAGS += -O0 $(shell $(FIND_LIBRARY) --cflags catch2 2>/dev/null)
$(UNIT_OBJECTS): PRECOMPILED =
$(call objects,$(filter %_test.cpp,$(SOURCE_FILES))): PRECOMPILED = $(UNIT_HEADER)

$(UNIT_HEADER).gch: Makefile tests/tests.mk
	$(call step,CXX)
	$(Q)printf '#include "%s"\n' ../src/precompiled.hpp ../tests/unit/property.hpp >$(UNIT_HEADER)
	$(Q)$(COMPILE_CXX) -MD -MP -x c++-header $(UNIT_HEADER) -o $@

# Tests run these loops for long, some under emulation, so even a build without optimisation optimises them.
$(BUILD)/combined/src/kernels/%.o $(BUILD)/combined/src/solvers/%.o: PRECOMPILED =
$(BUILD)/combined/src/kernels/%.o $(BUILD)/combined/src/solvers/%.o: private override CXXFLAGS += -O1
ifeq ($(CXXFLAGS),-Og)
$(call objects,$(filter-out $(TIMED_SOURCES),$(wildcard $(patsubst %,src/%/*.cpp,kernels schedule solvers)))): \
  private override CXXFLAGS += -O1
endif

test-programs: programs $(UNIT) $(DEMO_EXAMPLES)

test:
	@$(PACKAGES) install build test
	@$(PACKAGES) install optional oracles runtimes deb rpm site || echo 'Tests that need those will be skipped.'
	@$(PACKAGES) install guest || echo 'Tests in emulated guests will be skipped.'
	@$(MAKE) run-tests

# A make of its own, so that it finds the compiler and the libraries that have just been installed.
run-tests:
	@$(MAKE) $(JOBS) test-programs
	$(UNIT)
	@$(MAKE) run-built-tests

run-built-tests:
	@$(PYTEST) -m 'not parallel' tests/cli
	@$(PYTEST) -m parallel $(SIDE_BY_SIDE) tests/guest tests/cli

# All that can share the CPUs does, with one job more than there are CPUs, since some wait for downloads. The long
# jobs need the kernels and must start early, so that the many small files of the programs fill the CPUs to the end.
# The unit tests run under the sanitizers only. -Og compiles in half the time of -O2, and in three quarters of -O1's.
CI_BUILD = $(MAKE) -j$$(($$(nproc) + 1)) WERROR=1 CXXFLAGS=-Og
ci:
	+@$(CI_BUILD) $(KERNEL_OBJECTS)
	+@$(CI_BUILD) test-asan lint $(sort quick-dist-aarch64 quick-dist-$(shell uname -m)) programs \
	  $(DEMO_EXAMPLES)
	@$(MAKE) run-built-tests

test-unit:
	@$(MAKE) $(JOBS) $(UNIT)
	$(UNIT)

test-cli test-guest: test-%:
	@$(MAKE) $(JOBS) programs $(DEMO_EXAMPLES)
	@$(PYTEST) $($*_FLAGS) tests/$*

# TRANSCRIPTS names some of tests/expected/*.txt, without the suffix. The default is all.
renew-expected:
	@$(MAKE) $(JOBS) programs
	@NUMAWISE_BUILD='$(abspath $(BUILD))' CC='$(CC)' $(WITH_DEPS) $(PYTHON) -B tests/transcripts.py $(TRANSCRIPTS)

bench:
	@$(PACKAGES) install build optional bench
	@$(MAKE) $(JOBS) programs
	@NUMAWISE_BUILD='$(abspath $(BUILD))' CC='$(CC)' CXX='$(CXX)' $(WITH_DEPS) python3 -B tests/perf/compare.py $(BENCH_FLAGS)

lint:
	@$(PACKAGES) install build optional test runtimes lint
	@C_FLAGS='$(OWN_CFLAGS)' CXX_FLAGS='$(OWN_CXXFLAGS)' scripts/lint $(BUILD)

# Each sanitizer has a build tree of its own. Only test-asan is quick enough for every change.
.PHONY: fuzz test-asan test-sanitized
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= expressions sizes workgroups groups formulas kernels patterns matrices saved_results pages \
  system_text
LLVM = $$(scripts/packages llvm)
# No sanitizer looks into the kernels, so all trees use the same. Nor can clang vectorise checked loops.
# With a libstdc++ of its own, a module would allocate past the sanitizer.
sanitized = $(MAKE) -s $(JOBS) BUILD=$(BUILD)/$(1) KERNELGEN=$(KERNELGEN) STATIC_RUNTIME= CC=clang-$(LLVM) CXX=clang++-$(LLVM) \
  KERNEL_OBJECTS='$(KERNEL_OBJECTS)' CXXFLAGS='$(2) -gline-tables-only -D_GLIBCXX_ASSERTIONS -fno-sanitize-recover=all -Wno-pass-failed'
UNIT_NEEDS = tests/unit $(filter share/% lib/numawise/elfutils.so lib/numawise/openmp.so lib/numawise/scotch.so,$(INSTALLED))
ASAN = -fsanitize=address -fsanitize=undefined

$(BUILD)/bin/fuzz: $(call objects,tests/fuzz/parsers.cpp) $(LIBRARY)
	$(call step,LINK)
	$(Q)$(CXX) $(CXXFLAGS) -fsanitize=fuzzer $(LDFLAGS) $(DEPS_LIBRARIES) $^ $(HWLOC_LIBS) $(NUMA_LIBS) -pthread -ldl -o $@

fuzz: $(KERNEL_OBJECTS)
	@$(PACKAGES) install build sanitizers
	@$(call sanitized,asan,-O1 $(ASAN) -fsanitize=fuzzer-no-link) \
	  $(addprefix $(BUILD)/asan/,bin/fuzz bin/perfctr bin/topo $(DATA_FILES:%=share/numawise/%))
	@printf '%s\n' $(FUZZ_TARGETS) | xargs -P "$$(nproc)" -n 1 scripts/fuzz $(BUILD)/asan $(FUZZ_SECONDS)

test-asan: $(KERNEL_OBJECTS)
	@$(PACKAGES) install build test sanitizers
	+@$(call sanitized,asan-unit,-O0 $(ASAN)) COMBINED=% $(addprefix $(BUILD)/asan-unit/,$(UNIT_NEEDS))
	$(BUILD)/asan-unit/tests/unit

test-sanitized: test-asan
	+@$(call sanitized,tsan,-O1 -fsanitize=thread) COMBINED=% $(addprefix $(BUILD)/tsan/,$(UNIT_NEEDS))
	$(BUILD)/tsan/tests/unit
