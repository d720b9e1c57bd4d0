# Tests, speed comparisons and linters. Included by the Makefile.

.PHONY: test-programs test-unit test-cli test-guest
UNIT := $(BUILD)/tests/unit
# The first python3 on PATH may be a private one without the system's packages.
PYTHON ?= $(shell /usr/bin/python3 -c 'import pytest' 2>/dev/null && echo /usr/bin/python3 || echo python3)
PYTEST = NUMAWISE_BUILD='$(abspath $(BUILD))' CC='$(CC)' CXX='$(CXX)' $(PYTHON) -B -m pytest $(PYTEST_FLAGS)
# Each guest is one thread, so they run side by side. The other tests want the CPUs to themselves.
guest_FLAGS = $(shell $(PYTHON) -c 'import xdist' 2>/dev/null && echo --numprocesses=2 --dist=loadfile)
CATCH_LIBS = $(shell $(PKG_CONFIG) --libs catch2 2>/dev/null)

$(UNIT): $(call objects_in,tests/unit) $(LIBRARY)
	$(call step,LINK)
	$(Q)$(CXX) $(CXXFLAGS) $(LDFLAGS) $^ $(CATCH_LIBS) -lrapidcheck $(HWLOC_LIBS) -pthread -o $@

# Optimising the tests would double their compile time.
$(BUILD)/obj/tests/unit/%.o: override CXXFLAGS += -O0 $(shell $(PKG_CONFIG) --cflags catch2 2>/dev/null)

test-programs: programs $(UNIT) $(BUILD)/examples/hello_threads

test:
	@$(PACKAGES) install build test
	@$(PACKAGES) install optional runtimes deb site || echo 'Tests that need those packages will be skipped.'
	@$(PACKAGES) install guest || echo 'Tests in emulated guests will be skipped.'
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

bench:
	@$(PACKAGES) install build optional bench
	@$(MAKE) $(JOBS) programs
	@NUMAWISE_BUILD='$(abspath $(BUILD))' CC='$(CC)' CXX='$(CXX)' python3 -B tests/perf/compare.py $(BENCH_FLAGS)

lint:
	@$(PACKAGES) install build optional test runtimes lint
	@C_FLAGS='$(OWN_CFLAGS)' CXX_FLAGS='$(OWN_CXXFLAGS)' scripts/lint $(BUILD)
