# Kernels, generated from text. Included by the Makefile.

# They ignore CFLAGS: their instructions are the product. See src/kernels/vector_ops.h.
KERNEL_CFLAGS = -O2 -ffp-contract=off -fno-tree-vectorize -fno-tree-slp-vectorize -falign-loops=32

KERNELS := $(sort $(basename $(notdir $(wildcard bench-kernels/*.txt))))
KERNEL_OBJECTS := $(patsubst %,$(BUILD)/kernels/%.o,$(KERNELS) all-kernels)
KERNELGEN_SOURCES := tools/kernelgen/main.cpp $(wildcard src/base/*.cpp src/formula/*.cpp) \
  $(addprefix src/kernels/,kernel.cpp variant.cpp emit.cpp)

$(BUILD)/libexec/kernelgen: $(call objects,$(KERNELGEN_SOURCES))
	$(call step,LINK)
	$(Q)$(CXX) $(CXXFLAGS) $(LDFLAGS) $^ -o $@

$(BUILD)/kernels/%.c: bench-kernels/%.txt $(KERNELGEN)
	$(call step,GEN)
	$(Q)$(KERNELGEN) kernel $@ $<

$(BUILD)/kernels/all-kernels.c: bench-kernels $(KERNELGEN)
	$(call step,GEN)
	$(Q)$(KERNELGEN) index $@ $(KERNELS)

$(BUILD)/kernels/%.o: $(BUILD)/kernels/%.c Makefile mk/kernels.mk
	$(call step,CC)
	$(Q)$(CC) $(OWN_CFLAGS) $(KERNEL_CFLAGS) -MMD -MP -c $< -o $@
