# The Python package. Included by the Makefile.

PYTHON_FILES := $(patsubst %,share/numawise/%,$(wildcard python/numawise/*.py python/numawise/py.typed))
PARTS += $(PYTHON_FILES)

$(PYTHON_FILES:%=$(BUILD)/%): $(BUILD)/share/numawise/%: %
	@mkdir -p $(@D) && cp $< $@

# A directory below the prefix in which Python looks for packages. Empty if python3 has none there.
PYTHON_SITE ?= $(shell python3 -c 'import os, site, sys; lib = os.path.expanduser(sys.argv[1]).rstrip("/") + "/lib"; \
  print(next((each[len(lib) - 3:] for each in site.getsitepackages() + [site.getusersitepackages()] \
  if each.startswith(lib)), ""))' '$(PREFIX)' 2>/dev/null)

.PHONY: install-python-path uninstall-python-path
install-python-path:
	$(Q)site='$(PYTHON_SITE)'; [ -z "$$site" ] || realpath -ms --relative-to="/$$site" /share/numawise/python | \
	  install -D -m 644 /dev/stdin $(ROOT)/"$$site/numawise.pth"

uninstall: uninstall-python-path
uninstall-python-path:
	$(Q)site='$(PYTHON_SITE)'; [ -z "$$site" ] || rm -f $(ROOT)/"$$site/numawise.pth"
	$(Q)rm -rf $(ROOT)/share/numawise/python/numawise/__pycache__
