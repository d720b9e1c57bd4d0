# make            build into $(BUILD); never installs a package
# make demo       install missing packages, build, and tour this machine
# make test       the same set-up, then every test
# make bench      the same set-up, then the speed comparisons with other tools
# make lint       the same set-up, then the formatters' and linters' checks
# make install    copy to $(DESTDIR)$(PREFIX); make uninstall removes it again
# make dist       portable tarballs for x86-64 and aarch64, in $(BUILD)
# make deb        a Debian package in $(BUILD); likewise make rpm and make conda

BUILD ?= build
# conda's compilers leave their own name under this one in the environment.
ifneq ($(filter %-linux-gnu,$(BUILD)),)
BUILD := build
endif
PREFIX ?= /usr/local
# Goes before the installed programs' names, for a site that has a pin or a bench already.
PROGRAM_PREFIX ?=
CFLAGS ?= -O2
CXXFLAGS ?= -O2
PKG_CONFIG ?= pkg-config
# Where packages from conda-forge go, if the system's cannot be installed.
DEPS ?= $(CURDIR)/.deps
# For a cross build, name one that was built for the build machine.
KERNELGEN ?= $(BUILD)/libexec/kernelgen

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.PHONY: all programs demo test bench lint install copy-files uninstall clean

# Builds in parallel unless the user has chosen a number of jobs.
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
# make V=1 shows the commands.
step = @mkdir -p $(@D) $(if $(V),,&& printf '  %-6s%s\n' $(1) $@)
Q = $(if $(V),,@)

include mk/toolchain.mk

all:
	@$(PACKAGES) check build
	@$(MAKE) $(JOBS) programs

DEMO_EXAMPLES = $(BUILD)/examples/hello_threads $(BUILD)/examples/similar

demo:
	@$(PACKAGES) install build
	@$(PACKAGES) install optional || echo 'Building without those.'
	@$(MAKE) $(JOBS) programs $(DEMO_EXAMPLES)
	@scripts/demo $(BUILD)

clean:
	rm -rf $(BUILD)

# --- Compiling ---

WARNINGS = -Wall -Wextra -Wshadow $(if $(WERROR),-Werror)
SECTIONS = -ffunction-sections -fdata-sections
# Looked up on first use, since a target may have to install the packages first.
LIBRARY_FLAGS = $(eval LIBRARY_FLAGS := $(shell for name in hwloc fmt CLI11 RapidJSON; do \
  $(FIND_LIBRARY) --cflags $$name 2>/dev/null; done))$(LIBRARY_FLAGS)
HWLOC_LIBS = $(shell $(FIND_LIBRARY) --libs hwloc 2>/dev/null || echo -lhwloc)
OWN_CFLAGS = -std=gnu17 -D_GNU_SOURCE -Isrc $(WARNINGS) $(CPPFLAGS)
# Without iostreams and locales, which output must ignore anyway and which slow every start.
LEAN = -DFMT_HEADER_ONLY -DFMT_STATIC_THOUSANDS_SEPARATOR=0 -DFMT_USE_LOCALE=0
# The same objects make the programs and the shared library.
SHAREABLE = -fPIC -fvisibility=hidden -fno-semantic-interposition
# Lets a stencil use vector instructions, and choose between two results without a branch.
VECTORISING = -fopenmp-simd -fno-trapping-math
OWN_CXXFLAGS = -std=c++20 $(LEAN) $(SHAREABLE) $(VECTORISING) -Isrc -Itools $(LIBRARY_FLAGS) $(WARNINGS) \
  $(CPPFLAGS) $(DEPS_INCLUDES)

objects = $(patsubst %,$(BUILD)/obj/%.o,$(1))

# Their instructions are what is measured, so they have flags of their own; see mk/experiments.mk.
TIMED_SOURCES := src/measure/timed_loops.cpp src/solvers/vector_loops.cpp
SOURCE_FILES := $(sort $(wildcard src/*/*.c src/*/*.cpp tools/*/*.cpp tests/unit/*.cpp))

# For builds that only tests use: make COMBINED='src/% tools/%' compiles these sources many at a time, which is
# three times as fast. See tests/combine_sources.py.
COMBINED :=
COMBINED_SOURCES := $(filter-out %.c $(TIMED_SOURCES) tests/unit/main.cpp,$(filter $(COMBINED),$(SOURCE_FILES)))
COMBINED_FILES := $(if $(COMBINED_SOURCES),$(or $(shell $(WITH_DEPS) python3 -B tests/combine_sources.py \
  $(BUILD)/combined by-directory $(COMBINED_SOURCES)),$(error Could not combine the sources)))

# The objects for the C++ of these directories.
objects_in = $(call objects,$(filter-out $(COMBINED_SOURCES),$(sort $(wildcard $(1:%=%/*.cpp))))) \
  $(patsubst %.cpp,%.o,$(filter $(foreach directory,$(1),$(BUILD)/combined/$(directory)/%),$(COMBINED_FILES)))

# It is rewritten when a source is added or removed. The libraries depend on it, so none keeps a removed object.
SOURCE_LIST := $(BUILD)/obj/sources.txt
ifneq ($(shell cat $(SOURCE_LIST) 2>/dev/null),$(SOURCE_FILES))
.PHONY: $(SOURCE_LIST)
endif
$(SOURCE_LIST):
	@mkdir -p $(@D) && echo $(SOURCE_FILES) >$@

# A precompiled header fits only the flags that it was made with, so a file with flags of its own empties this.
PRECOMPILED = $(BUILD)/obj/precompiled.hpp
COMPILE_CXX = $(CXX) $(OWN_CXXFLAGS) $(SECTIONS) $(CXXFLAGS)

# Both compilers use NAME.gch when they are told to include NAME. -MD, since it must follow the system's headers too.
$(BUILD)/obj/precompiled.hpp.gch: src/precompiled.hpp Makefile
	$(call step,CXX)
	$(Q)cp $< $(basename $@) && $(COMPILE_CXX) -MD -MP -x c++-header $(basename $@) -o $@

.SECONDEXPANSION:
$(BUILD)/obj/%.cpp.o: %.cpp Makefile $$(addsuffix .gch,$$(PRECOMPILED))
	$(call step,CXX)
	$(Q)$(COMPILE_CXX) $(PRECOMPILED:%=-include %) -MMD -MP -c $< -o $@

$(BUILD)/combined/%.o: $(BUILD)/combined/%.cpp Makefile $$(addsuffix .gch,$$(PRECOMPILED))
	$(call step,CXX)
	$(Q)$(COMPILE_CXX) $(PRECOMPILED:%=-include %) -I. -MMD -MP -c $< -o $@

$(BUILD)/obj/src/shim/%.c.o: src/shim/%.c Makefile
	$(call step,CC)
	$(Q)$(CC) $(OWN_CFLAGS) -fPIC -fvisibility=hidden -fexceptions $(CFLAGS) -MMD -MP -c $< -o $@

-include $(wildcard $(addprefix $(BUILD)/,obj/*.d obj/*/*/*.d combined/*/*/*.d kernels/*.d))

# The parts with rules of their own. Each adds what it installs to PARTS, as paths below $(BUILD).
include $(filter-out mk/toolchain.mk,$(sort $(wildcard mk/*.mk)))

# --- Libraries and programs ---

TOOLS := topo pin perfctr bench
LIBRARY := $(BUILD)/lib/libnumawise.a
SHIM := $(BUILD)/lib/libnumawise-pin.so
DATA_FILES := $(wildcard groups/*.txt data/*.txt)
INSTALLED := $(TOOLS:%=bin/%) lib/libnumawise-pin.so $(DATA_FILES:%=share/numawise/%) $(PARTS)
MAN_PAGES := $(notdir $(wildcard man/*.[1357]))
LINK_FLAGS = $(STATIC_RUNTIME) -Wl,--gc-sections -Wl,--as-needed -pthread

programs: $(INSTALLED:%=$(BUILD)/%)
	@:

$(LIBRARY): $(call objects_in,$(sort $(patsubst %/,%,$(dir $(wildcard src/*/*.cpp))))) $(KERNEL_OBJECTS) \
  $(if $(LINK_LIBNUMA),,$(OWN_NUMA_CALLS)) $(SOURCE_LIST)
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)

$(SHIM): $(call objects,$(wildcard src/shim/*.c src/channel/*.c)) $(SOURCE_LIST)
	$(call step,LINK)
	$(Q)$(CC) -shared $(CFLAGS) $(LDFLAGS) -Wl,-soname,$(@F) -Wl,-z,defs -Wl,-z,now -Wl,--as-needed \
	  $(filter %.o,$^) -pthread -ldl -o $@

$(TOOLS:%=$(BUILD)/bin/%): $(BUILD)/bin/%: $$(call objects_in,tools/$$* tools/common) $(LIBRARY)
	$(call step,LINK)
	$(Q)$(CXX) $(CXXFLAGS) $(LINK_FLAGS) $(LDFLAGS) $(DEPS_LIBRARIES) $^ $(HWLOC_LIBS) $(NUMA_LIBS) -ldl -o $@

$(DATA_FILES:%=$(BUILD)/share/numawise/%): $(BUILD)/share/numawise/%: %
	@mkdir -p $(@D) && cp $< $@

$(BUILD)/examples/%: examples/%.c Makefile
	$(call step,CC)
	$(Q)$(CC) $(OWN_CFLAGS) $(CFLAGS) -g -fopenmp $(LDFLAGS) $< -o $@

# --- Installing ---

# Where a file of INSTALLED, or a man page, goes below the prefix.
installed_name = $(patsubst bin/%,bin/$(PROGRAM_PREFIX)%,$(1))
man_path = share/man/man$(subst .,,$(suffix $(1)))/$(if $(filter %.1,$(1)),$(PROGRAM_PREFIX))$(1)
PROGRAMS = $(TOOLS:%=$(PROGRAM_PREFIX)%)
BASH_COMPLETIONS = $(PROGRAMS:%=share/bash-completion/completions/%)
ZSH_COMPLETION = share/zsh/site-functions/_$(PROGRAM_PREFIX)numawise
# Only bash expands a tilde in PREFIX=~/x.
ROOT = '$(DESTDIR)$(if $(filter ~/%,$(firstword $(PREFIX))),$(subst <~,$(HOME),<$(PREFIX)),$(PREFIX))'
install_completion = sed 's/@PROGRAMS@/$(PROGRAMS)/' packaging/completion/$(1) | install -D -m 644 /dev/stdin $(ROOT)/$(2)

install: all
	@$(MAKE) copy-files install-python-path
	@echo 'Installed $(PROGRAMS) in '$(ROOT)/bin
	$(if $(HAS_DEPS),@echo 'They use the libraries in $(DEPS); keep that folder.')

copy-files:
	$(Q)for pair in $(foreach file,$(INSTALLED),$(file):$(call installed_name,$(file))); do \
	  from=$(BUILD)/$${pair%:*} to=$(ROOT)/$${pair#*:}; \
	  case $$pair in bin/* | *.sh) mode=755 ;; *) mode=644 ;; esac; \
	  install -D -m $$mode "$$from" "$$to" || exit; \
	  [ ! -L "$$from" ] || cp -Pf "$$from" "$$to" || exit; \
	done
	$(Q)$(foreach page,$(MAN_PAGES),install -D -m 644 man/$(page) $(ROOT)/$(call man_path,$(page)) &&) \
	  $(foreach file,$(BASH_COMPLETIONS),$(call install_completion,bash.sh,$(file)) &&) \
	  $(call install_completion,zsh,$(ZSH_COMPLETION))

uninstall:
	$(Q)for file in $(call installed_name,$(INSTALLED)) $(BASH_COMPLETIONS) $(ZSH_COMPLETION) \
	  $(foreach page,$(MAN_PAGES),$(call man_path,$(page))); do \
	  rm -f $(ROOT)/$$file || exit; \
	done
	$(Q)for own in share/numawise include/numawise lib/numawise lib/cmake/numawise; do \
	  find $(ROOT)/$$own -type d -empty -delete 2>/dev/null || true; \
	done

include tests/tests.mk
