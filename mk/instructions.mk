# The module that decodes instructions for perfctr --analyze. Included by the Makefile.

PARTS += lib/numawise/decoder.so

DECODER_ARCHITECTURE = $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
DECODER_SOURCES = $(wildcard src/instructions/modules/$(DECODER_ARCHITECTURE)*.c)
DECODER_NAME = $(if $(filter aarch64,$(DECODER_ARCHITECTURE)),Capstone,Zydis 4)
# The tarballs name a static one; see scripts/build-decoder.
DECODER_LIBS ?= $(if $(filter aarch64,$(DECODER_ARCHITECTURE)),-lcapstone,-lZydis)
LINK_DECODER = $(CC) $(OWN_CFLAGS) $(DEPS_INCLUDES) $(CFLAGS) -fPIC -shared -Wl,-z,defs -Wl,--exclude-libs,ALL \
  -Wl,--gc-sections $(LDFLAGS) $(DEPS_LIBRARIES) $(or $(DECODER_SOURCES),-x c /dev/null)
DECODER_FLAGS = $(shell $(LINK_DECODER) -O0 -w -DWITH_DECODER $(DECODER_LIBS) -o /dev/null 2>/dev/null && \
  echo -DWITH_DECODER $(DECODER_LIBS))

# It is built again when its library has been installed or updated since.
$(BUILD)/lib/numawise/decoder.so: $(wildcard src/instructions/modules/*) src/instructions/decoder_module.h Makefile \
  $(wildcard $(foreach folder,Zydis capstone,/usr/include/$(folder) $(DEPS)/include/$(folder)))
	$(call step,CC)
	$(Q)$(LINK_DECODER) $(call or_say_without,$(DECODER_FLAGS),$(DECODER_NAME)) -o $@
