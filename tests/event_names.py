"""What perfctr and the kernel's files make of an event's name."""

import functools
import json

from support import ARCHITECTURE, document, locked, output, unpacked

EVENT_FILES = "tools/perf/pmu-events/arch"


@functools.cache
def kernel_source():
    """Debian's kernel source, as far as it has event files and drivers of PMUs."""
    package = "linux-source-6.12"
    root = unpacked(ARCHITECTURE, package)
    with locked(package):
        if not (root / "with-drivers").exists():
            parts = (f"{package}/{part}" for part in (EVENT_FILES, "arch/x86/events", "drivers/perf"))
            output("tar", "-C", root, "-xf", root / f"usr/src/{package}.tar.xz", *parts, timeout=600)
            (root / "with-drivers").touch()
    return root / package


def kernels_event_files():
    """The makers' events as perf has them."""
    return kernel_source() / EVENT_FILES


@functools.cache
def entries_in(directory):
    """The events and metrics of one directory among those files, such as x86/amdzen5."""
    files = sorted((kernels_event_files() / directory).glob("*.json"))
    return [entry for file in files for entry in json.loads(file.read_text()) if isinstance(entry, dict)]


def config_of(entry):
    """The bits of an x86 event in those files. AMD's wide codes and masks go on at bits 32 and 24."""
    keys = ("EventCode", "UMask", "RdWrMask", "CounterMask", "EdgeDetect", "Invert")
    code, mask, direction, threshold, edge, invert = (
        int(entry.get(key, "0").split(",")[0], 0) for key in keys
    )
    selection = code & 0xFF | code >> 8 << 32 | (mask & 0xFF | direction) << 8 | mask >> 8 << 24
    return selection | edge << 18 | invert << 23 | threshold << 24


def resolved(machine, event, **environment):
    (counter,) = document("perfctr", "-H", "-g", event, env=machine.env | environment)["groups"][0][
        "counters"
    ]
    return [(each["pmu"], each["config"]) for each in counter["encodings"]] or counter["reason"]
