# Kernels, generated from text. Included by the Makefile.

# They ignore CFLAGS: their instructions are the product. See src/kernels/vector_ops.h.
KERNEL_CFLAGS := $(shell cat src/kernels/compile-flags.txt)

KERNEL_FILES := $(sort $(wildcard bench-kernels/*.txt))
KERNELS := $(basename $(notdir $(KERNEL_FILES)))
KERNEL_OBJECTS := $(patsubst %,$(BUILD)/kernels/%.o,$(KERNELS) $(KERNELS:%=%_sp) all-kernels)
KERNELGEN_OBJECTS := $(call objects_in,tools/kernelgen src/base) \
  $(call objects,$(addprefix src/kernels/,emit.cpp kernel.cpp variant.cpp c_spelling.cpp))

# What bench needs to compile a user's kernel.
KERNEL_SUPPORT := $(addprefix share/numawise/kernels/,compiled.h vector_ops.h gather_ops.h compile-flags.txt)
PARTS += $(KERNEL_SUPPORT)

$(KERNEL_SUPPORT:%=$(BUILD)/%): $(BUILD)/share/numawise/%: src/%
	@mkdir -p $(@D) && cp $< $@

$(BUILD)/libexec/kernelgen: $(KERNELGEN_OBJECTS)
	$(call step,LINK)
	$(Q)$(CXX) $(CXXFLAGS) $(LINK_FLAGS) $(LDFLAGS) $^ -o $@

$(KERNELS:%=$(BUILD)/kernels/%.c): $(BUILD)/kernels/%.c: bench-kernels/%.txt $(KERNELGEN)
	@mkdir -p $(@D) && $(KERNELGEN) double $@ $<

$(KERNELS:%=$(BUILD)/kernels/%_sp.c): $(BUILD)/kernels/%_sp.c: bench-kernels/%.txt $(KERNELGEN)
	@mkdir -p $(@D) && $(KERNELGEN) single $@ $<

$(BUILD)/kernels/all-kernels.c: bench-kernels $(KERNEL_FILES) $(KERNELGEN)
	@mkdir -p $(@D) && $(KERNELGEN) index $@ $(KERNEL_FILES)

$(BUILD)/kernels/%.o: $(BUILD)/kernels/%.c Makefile mk/kernels.mk src/kernels/compile-flags.txt
	$(call step,CC)
	$(Q)$(CC) $(OWN_CFLAGS) $(KERNEL_CFLAGS) -MMD -MP -c $< -o $@
