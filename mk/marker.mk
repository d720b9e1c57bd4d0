# The marker library and its headers. Included by the Makefile.

MARKER_OBJECTS := $(call objects,$(wildcard src/marker/*.c src/channel/*.c))
MARKER_SONAME := libnumawise-marker.so.1
PUBLIC_HEADERS := $(patsubst src/%,%,$(shell find src/include -type f))
PKG_CONFIG_FILES := $(patsubst packaging/%,lib/pkgconfig/%,$(wildcard packaging/*.pc))
# lib/numawise is for builds that say -llikwid, and is kept apart from a real LIKWID.
MARKER_LINKS := lib/libnumawise-marker.so lib/numawise/liblikwid.so lib/numawise/$(MARKER_SONAME)
# Module files belong to one compiler, so they are a convenience where there is one; the sources always install.
# The semicolon makes GNU Make before 4.3 use a shell.
FORTRAN ?= $(shell command -v gfortran;)
FORTRAN_MODULES := $(if $(FORTRAN),include/numawise_marker.mod include/numawise_migration.mod \
  include/numawise/likwid/likwid.mod)
$(BUILD)/lib/$(MARKER_SONAME): NOTE = $(if $(FORTRAN),,Building without Fortran modules: gfortran was not found.)

PARTS += lib/$(MARKER_SONAME) lib/libnumawise-marker.a $(MARKER_LINKS) $(PUBLIC_HEADERS) $(PKG_CONFIG_FILES) \
  $(FORTRAN_MODULES)

$(MARKER_OBJECTS): $(BUILD)/obj/%.c.o: %.c Makefile
	$(call step,CC)
	$(Q)$(CC) $(OWN_CFLAGS) -fPIC -fvisibility=hidden -fno-plt $(CFLAGS) -MMD -MP -c $< -o $@

# It stays loaded, since threads call back into it as they end.
$(BUILD)/lib/$(MARKER_SONAME): $(MARKER_OBJECTS) $(SOURCE_LIST)
	$(call step,LINK)$(if $(NOTE), && echo '  $(NOTE)')
	$(Q)$(CC) -shared $(CFLAGS) $(LDFLAGS) -Wl,-soname,$(MARKER_SONAME) -Wl,-z,defs -Wl,-z,now -Wl,-z,nodelete \
	  -Wl,-Bsymbolic-functions $(MARKER_OBJECTS) -pthread -o $@

$(BUILD)/lib/libnumawise-marker.a: $(MARKER_OBJECTS) $(SOURCE_LIST)
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) qcs $@ $(MARKER_OBJECTS)

$(MARKER_LINKS:%=$(BUILD)/%): | $(BUILD)/lib/$(MARKER_SONAME)
	@mkdir -p $(@D) && ln -sfr $| $@

$(PUBLIC_HEADERS:%=$(BUILD)/%): $(BUILD)/%: src/%
	@mkdir -p $(@D) && cp $< $@

$(PKG_CONFIG_FILES:%=$(BUILD)/%): $(BUILD)/lib/pkgconfig/%: packaging/%
	@mkdir -p $(@D) && cp $< $@

$(BUILD)/include/numawise_marker.mod: src/include/numawise/marker.f90
$(BUILD)/include/numawise_migration.mod: src/include/numawise/next_touch.f90
$(BUILD)/include/numawise/likwid/likwid.mod: src/include/numawise/likwid/likwid.f90
$(FORTRAN_MODULES:%=$(BUILD)/%):
	$(call step,FC)
	$(Q)$(FORTRAN) -fsyntax-only -J$(@D) $< && touch $@
