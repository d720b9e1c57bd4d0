# The library that perfctr --analyze preloads. Included by the Makefile.

RECORDER := lib/libnumawise-record.so
RECORDER_OBJECTS := $(call objects,$(wildcard src/recorder/*.c))
RECORDER_VERSIONS := $(wildcard src/recorder/versions.map)
PARTS += $(RECORDER)

# With -fexceptions, C++ exceptions and cancellation can pass through its wrappers.
$(RECORDER_OBJECTS): $(BUILD)/obj/%.c.o: %.c Makefile
	$(call step,CC)
	$(Q)$(CC) $(OWN_CFLAGS) -fPIC -fvisibility=hidden -fexceptions -fno-plt $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/$(RECORDER): $(RECORDER_OBJECTS) $(call objects,$(wildcard src/channel/*.c)) $(RECORDER_VERSIONS) $(SOURCE_LIST)
	$(call step,LINK)
	$(Q)$(CC) -shared $(CFLAGS) $(LDFLAGS) -Wl,-soname,$(@F) -Wl,-z,defs -Wl,-z,now -Wl,--as-needed \
	  $(RECORDER_VERSIONS:%=-Wl,--version-script=%) $(filter %.o,$^) -pthread -ldl -o $@
