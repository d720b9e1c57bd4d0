# Finding a compiler that is new enough, and the libraries. Included by the Makefile.

chosen = $(if $(filter default,$(origin $(1))),,$($(1)))
PACKAGES := CC='$(call chosen,CC)' CXX='$(call chosen,CXX)' CPPFLAGS='$(CPPFLAGS)' PKG_CONFIG='$(PKG_CONFIG)' \
  DEPS='$(DEPS)' scripts/packages
WITH_DEPS = DEPS='$(DEPS)' scripts/with-deps
FIND_LIBRARY = $(WITH_DEPS) $(PKG_CONFIG)

ifeq ($(origin CXX),default)
CXX := $(shell DEPS='$(DEPS)' scripts/find-compiler)
ifeq ($(origin CC),default)
CC := $(if $(filter g++,$(CXX)),cc,$(filter-out ./,$(dir $(CXX)))$(subst g++,gcc,$(notdir $(CXX))))
endif
endif

# Only the programs and their modules are linked with these. The libraries that run inside users' programs are not.
HAS_DEPS := $(wildcard $(DEPS)/conda-meta)
DEPS_INCLUDES := $(if $(HAS_DEPS),-isystem $(DEPS)/include)
ifneq ($(HAS_DEPS),)
DEPS_LIBRARIES := -L$(DEPS)/lib -Wl,-rpath,$(DEPS)/lib
endif

# conda-forge's compiler needs newer runtimes than the system has, and libnumawise.so must bring no run path with it.
ifneq ($(filter $(DEPS)/%,$(CXX)),)
LIBRARY_RUNTIME := -static-libstdc++
COMPILERS_LIBRARIES := $(DEPS_LIBRARIES)
endif

# The shared libstdc++ adds a third to the time that taskset takes, but RHEL has the static one only as an extra.
STATIC_RUNTIME = $(eval STATIC_RUNTIME := $(shell echo 'int main() {}' | $(CXX) $(LDFLAGS) -static-libstdc++ \
  -static-libgcc -x c++ - -o /dev/null 2>/dev/null && echo -static-libstdc++ -static-libgcc))$(STATIC_RUNTIME)

# libnuma's constructor reads sysfs at every start, and numawise needs only its wrappers of system calls. One function
# beside them, which is never called, would draw the constructor out of the archive; the --defsym prevents that.
# RHEL and conda-forge have no archive.
STATIC_NUMA = -Wl,--defsym=numa_bitmask_nbytes=0 -l:libnuma.a
NUMA_LIBS = $(eval NUMA_LIBS := $(shell echo 'int main() {}' | $(CXX) $(LDFLAGS) -x c++ - -u mbind $(STATIC_NUMA) \
  -o /dev/null 2>/dev/null && echo $(STATIC_NUMA) || echo -lnuma))$(NUMA_LIBS)
# With make LINK_LIBNUMA= the programs take src/memory/numaif.c instead, and need only libnuma's header.
LINK_LIBNUMA ?= yes
ifeq ($(LINK_LIBNUMA),)
NUMA_LIBS :=
endif
