# The module through which perfctr --analyze reads other programs' files. Included by the Makefile.

PARTS += lib/numawise/elfutils.so

ELFUTILS_SOURCES := $(wildcard src/symbols/modules/*.cpp)
# The aarch64 tarball names its own; see scripts/build-elfutils.
ELFUTILS_FLAGS ?=
ELFUTILS_LIBS ?= -ldw -lelf
HAS_ELFUTILS = $(shell echo 'int main(void) { return !dwarf_get_units; }' | $(CC) $(CPPFLAGS) $(DEPS_INCLUDES) \
  $(ELFUTILS_FLAGS) -include elfutils/libdw.h -fsyntax-only -x c - 2>/dev/null && echo yes)

# Without libdw the module is empty. Its sources are compiled as one, since each takes little beyond its headers.
$(BUILD)/lib/numawise/elfutils.so: $(ELFUTILS_SOURCES) src/symbols/modules/elfutils.hpp src/symbols/elf_module.hpp \
  Makefile $(wildcard /usr/include/elfutils $(DEPS)/include/elfutils)
	$(call step,CXX)
	$(Q)$(CXX) $(OWN_CXXFLAGS) $(SECTIONS) $(CXXFLAGS) -shared $(LINK_FLAGS) -Wl,--exclude-libs,ALL $(LDFLAGS) \
	  $(ELFUTILS_FLAGS) $(DEPS_LIBRARIES) -x c++ /dev/null \
	  $(if $(call or_say_without,$(HAS_ELFUTILS),libdw),$(ELFUTILS_SOURCES:%=-include %) $(ELFUTILS_LIBS)) -o $@
