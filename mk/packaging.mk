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
	@$(MAKE) install DESTDIR='$(abspath $(BUILD))/deb' PREFIX=/usr PYTHON_SITE=lib/python3/dist-packages >/dev/null
	@scripts/make-deb $(BUILD)/deb $(VERSION)

# The packages for RPM and conda are made of the files that git knows, as they are now.
SOURCES := $(BUILD)/numawise-$(VERSION).tar.gz
.PHONY: $(SOURCES) rpm conda
$(SOURCES):
	@mkdir -p $(@D) && git ls-files -z | tar --null --files-from=- --transform='s,^,numawise-$(VERSION)/,S' -czf $@

# RPM_FLAGS=--nodeps builds on a machine whose packages RPM does not know.
rpm:
	@$(PACKAGES) check build rpm
	@$(MAKE) $(SOURCES)
	@rpmbuild -bb --quiet $(RPM_FLAGS) --define '_topdir $(abspath $(BUILD))/rpm' \
	  --define '_sourcedir $(abspath $(BUILD))' packaging/rpm/numawise.spec
	@echo Built $(BUILD)/rpm/RPMS/*/numawise-$(VERSION)-*.rpm

conda:
	@$(PACKAGES) install conda
	@$(WITH_DEPS) rattler-build build --recipe packaging/conda --channel conda-forge --output-dir $(BUILD)/conda
	@echo Built $(BUILD)/conda/linux-*/numawise-$(VERSION)-*.conda

DIST_ARCHITECTURES ?= x86_64 aarch64
QUICK_DISTS := quick-dist-x86_64 quick-dist-aarch64
.PHONY: dist $(QUICK_DISTS) likwid-names-apart
dist:
	@for architecture in $(DIST_ARCHITECTURES); do \
	  MAKE='$(MAKE)' scripts/make-dist '$(BUILD)' $$architecture $(VERSION) release $(JOBS) || exit; \
	done

# The same tarball for the tests: hardly optimised, and in a folder of its own so that nobody releases it.
$(QUICK_DISTS): quick-dist-%: $(KERNELGEN)
	@MAKE='$(MAKE)' scripts/make-dist '$(BUILD)' $* $(VERSION) quick $(JOBS) KERNELGEN='$(KERNELGEN)'

# A tarball has no make to add LIKWID's names on request, so it has them in a prefix of their own.
likwid-names-apart:
	$(Q)$(call for_likwid_links,apart=$(ROOT)/likwid/$${pair%:*}; mkdir -p "$${apart%/*}" && \
	  ln -sfr "$$(realpath -ms "$${link%/*}/$$target")" "$$apart" || exit)
