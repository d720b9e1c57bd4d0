# What helps a site to install and integrate the tools. Included by the Makefile.

VERSION := $(shell sed -n 's/.*version = "\(.*\)";/\1/p' src/base/version.hpp)
CMAKE_FILES := $(patsubst packaging/cmake/%,lib/cmake/numawise/%,$(wildcard packaging/cmake/*))
SITE_FILES := $(patsubst packaging/%,share/numawise/%,$(wildcard packaging/slurm/* packaging/monitoring/*))
MODULEFILE := share/numawise/modulefiles/numawise/$(VERSION)
PARTS += $(CMAKE_FILES) $(SITE_FILES) $(MODULEFILE)

$(CMAKE_FILES:%=$(BUILD)/%): $(BUILD)/lib/cmake/numawise/%: packaging/cmake/% src/base/version.hpp
	@mkdir -p $(@D) && sed 's/@VERSION@/$(VERSION)/' $< >$@

$(SITE_FILES:%=$(BUILD)/%): $(BUILD)/share/numawise/%: packaging/%
	@mkdir -p $(@D) && cp $< $@

$(BUILD)/$(MODULEFILE): packaging/modulefile
	@mkdir -p $(@D) && cp $< $@

.PHONY: deb
deb:
	@$(PACKAGES) check build deb
	@rm -rf $(BUILD)/deb
	@$(MAKE) install DESTDIR='$(abspath $(BUILD))/deb' PREFIX=/usr >/dev/null
	@scripts/make-deb $(BUILD)/deb $(VERSION)
