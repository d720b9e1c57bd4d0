# LIKWID's names for the tools, the markers' headers and the library, on request. Included by the Makefile.

# LINK:TARGET, below the prefix.
LIKWID_LINKS = $(foreach pair,topology:topo pin:pin perfctr:perfctr bench:bench memsweeper:pin powermeter:perfctr \
  mpirun:pin,bin/likwid-$(subst :,:$(PROGRAM_PREFIX),$(pair))) lib/liblikwid.so:libnumawise-marker.so.1 \
  $(foreach file,$(notdir $(filter include/numawise/likwid/%,$(PARTS))),include/$(file):numawise/likwid/$(file)) \
  $(foreach file,likwid-config.cmake likwid-config-version.cmake,share/likwid/$(file):../../lib/cmake/numawise/$(file))
for_likwid_links = for pair in $(LIKWID_LINKS); do link=$(ROOT)/$${pair%:*} target=$${pair\#*:}; $(1); done
is_our_link = [ "$$(readlink "$$link")" = "$$target" ]

.PHONY: install-likwid-aliases uninstall-likwid-aliases
install-likwid-aliases: install
	$(Q)$(call for_likwid_links,[ ! -e "$$link" ] || $(is_our_link) || \
	  { echo "$$link is there already; choose a PREFIX without LIKWID." >&2; exit 1; })
	$(Q)mkdir -p $(ROOT)/share/likwid
	$(Q)$(call for_likwid_links,ln -sfn "$$target" "$$link" || exit)
	@echo "Installed LIKWID's names in "$(ROOT)

uninstall: uninstall-likwid-aliases
uninstall-likwid-aliases:
	$(Q)$(call for_likwid_links,! $(is_our_link) || rm "$$link")
	$(Q)[ ! -d $(ROOT)/share/likwid ] || rmdir --ignore-fail-on-non-empty $(ROOT)/share/likwid

# Like likwid-bench, bench marks its timed part for perfctr -m.
$(BUILD)/bin/bench: $(BUILD)/lib/libnumawise-marker.a
