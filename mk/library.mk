# libnumawise.so, the part of the library that applications use. Included by the Makefile.

PUBLIC_SONAME := libnumawise.so.1
PARTS += lib/$(PUBLIC_SONAME) lib/libnumawise.so

# -static-libstdc++, for a library that must load beside an older libstdc++ than the compiler's.
LIBRARY_RUNTIME ?=

OWN_NUMA_CALLS := $(call objects,src/memory/numaif.c)
$(OWN_NUMA_CALLS): src/memory/numaif.c Makefile
	$(call step,CC)
	$(Q)$(CC) $(OWN_CFLAGS) -fPIC -fvisibility=hidden $(CFLAGS) -c $< -o $@

# The linker keeps only what the public headers reach, which leaves hwloc out.
$(BUILD)/lib/$(PUBLIC_SONAME): $(call objects_in,src/base src/topology src/report src/memory src/schedule) \
  $(OWN_NUMA_CALLS) packaging/exports.map $(SOURCE_LIST)
	$(call step,LINK)
	$(Q)$(CXX) -shared $(CXXFLAGS) $(LDFLAGS) -Wl,-soname,$(PUBLIC_SONAME) -Wl,-z,defs -Wl,-z,now -Wl,-z,nodelete \
	  -Wl,--gc-sections -Wl,--version-script=packaging/exports.map $(filter %.o,$^) $(LIBRARY_RUNTIME) -pthread -o $@

$(BUILD)/lib/libnumawise.so: | $(BUILD)/lib/$(PUBLIC_SONAME)
	@ln -sfr $| $@

EXAMPLE_FILES := $(addprefix share/numawise/,$(wildcard examples/*.*))
PARTS += $(EXAMPLE_FILES)

$(EXAMPLE_FILES:%=$(BUILD)/%): $(BUILD)/share/numawise/%: %
	@mkdir -p $(@D) && cp $< $@
