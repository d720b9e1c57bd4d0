# Tests, speed comparisons and linters. Included by the Makefile.

.PHONY: test-programs run-tests test-unit test-cli test-guest renew-expected
UNIT := $(BUILD)/tests/unit
PYTHON ?= $(shell $(PACKAGES) python)
PYTEST = NUMAWISE_BUILD='$(abspath $(BUILD))' CC='$(CC)' CXX='$(CXX)' $(WITH_DEPS) $(PYTHON) -B -m pytest $(PYTEST_FLAGS)
# Each guest is one thread, so they run side by side. The other tests want the CPUs to themselves.
guest_FLAGS = $(shell $(PYTHON) -c 'import xdist' 2>/dev/null && echo --numprocesses=2 --dist=loadfile)
CATCH_LIBS = $(shell $(FIND_LIBRARY) --libs catch2 2>/dev/null)

$(UNIT): $(call objects_in,tests/unit) $(LIBRARY)
	$(call step,LINK)
	$(Q)$(CXX) $(CXXFLAGS) $(LDFLAGS) $(DEPS_LIBRARIES) $^ $(CATCH_LIBS) -lrapidcheck $(HWLOC_LIBS) $(NUMA_LIBS) -pthread -ldl -o $@

# Optimising the tests would double their compile time.
$(BUILD)/obj/tests/unit/%.o: PRECOMPILED =
$(BUILD)/obj/tests/unit/%.o: override CXXFLAGS += -O0 $(shell $(FIND_LIBRARY) --cflags catch2 2>/dev/null)

test-programs: programs $(UNIT) $(BUILD)/examples/hello_threads

test:
	@$(PACKAGES) install build test
	@$(PACKAGES) install optional oracles runtimes deb rpm site || echo 'Tests that need those will be skipped.'
	@$(PACKAGES) install guest || echo 'Tests in emulated guests will be skipped.'
	@$(MAKE) run-tests

# A make of its own, so that it finds the compiler and the libraries that have just been installed.
run-tests:
	@$(MAKE) $(JOBS) test-programs
	$(UNIT)
	@$(PYTEST) tests/cli
	@$(PYTEST) $(guest_FLAGS) tests/guest

test-unit:
	@$(MAKE) $(JOBS) $(UNIT)
	$(UNIT)

test-cli test-guest: test-%:
	@$(MAKE) $(JOBS) programs $(BUILD)/examples/hello_threads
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

# Each sanitizer has a build tree of its own. These take too long for every change.
.PHONY: fuzz test-sanitized
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= expressions sizes workgroups groups formulas kernels patterns matrices saved_results pages \
  system_text
LLVM = $$(scripts/packages llvm)
sanitized = $(MAKE) -s $(JOBS) BUILD=$(BUILD)/$(1) KERNELGEN=$(KERNELGEN) CC=clang-$(LLVM) CXX=clang++-$(LLVM) \
  CXXFLAGS='-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fno-sanitize-recover=all -fsanitize=$(2)'
UNIT_NEEDS = tests/unit $(filter share/% lib/numawise/openmp.so lib/numawise/scotch.so,$(INSTALLED))
WITH_ASAN = $(call sanitized,asan,address -fsanitize=undefined -fsanitize=fuzzer-no-link)

$(BUILD)/bin/fuzz: $(call objects,tests/fuzz/parsers.cpp) $(LIBRARY)
	$(call step,LINK)
	$(Q)$(CXX) $(CXXFLAGS) -fsanitize=fuzzer $(LDFLAGS) $(DEPS_LIBRARIES) $^ $(HWLOC_LIBS) $(NUMA_LIBS) -pthread -ldl -o $@

fuzz: $(KERNELGEN)
	@$(PACKAGES) install build sanitizers
	@$(WITH_ASAN) $(addprefix $(BUILD)/asan/,bin/fuzz bin/perfctr bin/topo $(DATA_FILES:%=share/numawise/%))
	@printf '%s\n' $(FUZZ_TARGETS) | xargs -P "$$(nproc)" -n 1 scripts/fuzz $(BUILD)/asan $(FUZZ_SECONDS)

test-sanitized: $(KERNELGEN)
	@$(PACKAGES) install build test sanitizers
	@$(WITH_ASAN) $(addprefix $(BUILD)/asan/,$(UNIT_NEEDS))
	$(BUILD)/asan/tests/unit
	@$(call sanitized,tsan,thread) $(addprefix $(BUILD)/tsan/,$(UNIT_NEEDS))
	$(BUILD)/tsan/tests/unit
