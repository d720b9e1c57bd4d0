"""Made-up machines for NUMAWISE_SYSROOT, with the PMUs that Linux gives to each CPU that the groups know.

Formats and aliases are those of the kernel's drivers. A PMU of type 1 is the kernel's software PMU under
another name, so it really counts: event 2 is page faults, and event 0 the time in nanoseconds.
"""

import os
import shutil
from pathlib import Path

from support import ROOT

CPUS = sorted(os.sched_getaffinity(0))[:2]
DEVICES = "/sys/bus/event_source/devices"
MEBIBYTES = {"scale": "6.103515625e-5", "unit": "MiB"}
JOULES = {"scale": "2.3283064365386962890625e-10", "unit": "Joules"}

UNCORE = {"event": "config:0-7", "umask": "config:8-15"}
INTEL = UNCORE | {
    "edge": "config:18",
    "inv": "config:23",
    "cmask": "config:24-31",
    "offcore_rsp": "config1:0-63",
}
AMD = INTEL | {"event": "config:0-7,32-35"}
NARROW_FABRIC = UNCORE | {"event": "config:0-7,32-35,59-60"}
WIDE_FABRIC = {"event": "config:0-7,32-37", "umask": "config:8-15,24-27"}  # Zen 4 and later, from Linux 6.0.
REFERENCE = {"ref-cycles": "event=0x00,umask=0x03"}
TOPDOWN = {"slots": "event=0x00,umask=0x4"} | {
    f"topdown-{name}": f"event=0x00,umask={0x80 + i:#x}"
    for i, name in enumerate(("retiring", "bad-spec", "fe-bound", "be-bound"))
}
SMALL_TOPDOWN = {
    f"topdown-{name}": f"event={code:#x},umask=0x0"
    for name, code in (("retiring", 0xC2), ("bad-spec", 0x73), ("fe-bound", 0x71), ("be-bound", 0x74))
}
ARM_CODES = {
    **{"l1i_cache_refill": 0x01, "l1d_cache_refill": 0x03, "inst_retired": 0x08, "l1i_cache": 0x14},
    **{"l1d_cache_wb": 0x15, "l2d_cache": 0x16, "l2d_cache_refill": 0x17, "l2d_cache_wb": 0x18},
    **{"br_retired": 0x21, "br_mis_pred_retired": 0x22, "remote_access": 0x31, "dtlb_walk": 0x34},
    **{"itlb_walk": 0x35, "ll_cache_rd": 0x36, "ll_cache_miss_rd": 0x37},
    **{"br_mis_pred": 0x10, "stall_frontend": 0x23, "stall_backend": 0x24},
}
ARM_SLOT_CODES = {
    "op_retired": 0x3A,
    "op_spec": 0x3B,
    "stall_slot_backend": 0x3D,
    "stall_slot_frontend": 0x3E,
    "stall_slot": 0x3F,
}
SERVERS = (
    "haswell-ep",
    "broadwell-de",
    "broadwell-ep",
    "skylake-sp",
    "icelake-sp",
    "sapphire-rapids",
    "granite-rapids",
    "sierra-forest",
)
HYBRIDS = ("alderlake", "meteorlake")


def known_models():
    """{name: (vendor, family, first model, title)}, from the file that the groups use."""
    models = {}
    for line in (ROOT / "data/cpu-models.txt").read_text().splitlines():
        words = line.split()
        if len(words) >= 5 and "=" not in words and words[0] != "#":
            first = words[3].replace("-", ",").split(",")[0]
            models.setdefault(words[0], (words[1], int(words[2], 0), int(first, 0), " ".join(words[4:])))
    return models


class Machine:
    def __init__(self, root, vendor="intel", family=6, model=0, sockets=1, stepping=0, brand="Made up"):
        self.root, self.next_type = Path(root), 100
        self.env = {"NUMAWISE_SYSROOT": str(root)}
        self.first_cpus = CPUS[:sockets]
        if vendor == "arm":
            identity = f"CPU implementer\t: {family:#x}\nCPU part\t: {model:#x}"
            identity += f"\nCPU variant\t: {stepping >> 4:#x}\nCPU revision\t: {stepping & 15}"
        else:
            maker = {"intel": "GenuineIntel", "amd": "AuthenticAMD"}[vendor]
            identity = (
                f"vendor_id\t: {maker}\ncpu family\t: {family}\nmodel\t\t: {model}\nmodel name\t: {brand}"
            )
        self.write("/proc/cpuinfo", f"processor\t: {CPUS[0]}\n{identity}\n")
        self.write("/sys/devices/system/cpu/online", ",".join(map(str, CPUS)))
        for index, cpu in enumerate(CPUS):
            directory = f"/sys/devices/system/cpu/cpu{cpu}/topology"
            self.write(f"{directory}/physical_package_id", index if sockets > 1 else 0)
            self.write(f"{directory}/core_id", index)
            self.write(f"{directory}/thread_siblings", mask([cpu]))
            self.write(f"{directory}/core_siblings", mask([cpu] if sockets > 1 else CPUS))

    def write(self, path, content):
        file = self.root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{content}\n")

    def pmu(self, name, formats, events=None, *, number=None, alias_files=None, **files):
        self.next_type += 1
        self.write(f"{DEVICES}/{name}/type", number or self.next_type)
        files |= {f"format/{term}": bits for term, bits in formats.items()}
        for alias, terms in (events or {}).items():
            files[f"events/{alias}"] = terms
            files |= {f"events/{alias}.{key}": value for key, value in (alias_files or {}).items()}
        for file, content in files.items():
            self.write(f"{DEVICES}/{name}/{file}", content)

    def remove(self, pattern):
        """Takes away the PMUs that a glob names, as an older kernel would."""
        for directory in (self.root / DEVICES.lstrip("/")).glob(pattern):
            shutil.rmtree(directory)

    def give_each_cpu_a_node(self):
        for file in ("online", "has_cpu"):
            self.write(f"/sys/devices/system/node/{file}", f"0-{len(CPUS) - 1}")
        for node, cpu in enumerate(CPUS):
            self.write(f"/sys/devices/system/node/node{node}/cpulist", cpu)
            self.write(f"/sys/devices/system/node/node{node}/cpumap", mask([cpu]))

    def uncore(self, name, formats, events=None, **options):
        self.pmu(name, formats, events, cpumask=",".join(map(str, self.first_cpus)), **options)


def mask(cpus):
    bits = sum(1 << cpu for cpu in cpus)
    return ",".join(f"{bits >> shift & 0xFFFFFFFF:08x}" for shift in range(max(cpus) // 32 * 32, -1, -32))


def add_intel_pmus(machine, name):
    has_slots = name.startswith(("ice", "tiger", "sapphire", "granite"))
    if name in HYBRIDS:
        machine.pmu("cpu_core", INTEL, REFERENCE | TOPDOWN, number=4, cpus=CPUS[0])
        machine.pmu("cpu_atom", INTEL, REFERENCE | SMALL_TOPDOWN, cpus=CPUS[-1])
    else:
        machine.pmu("cpu", INTEL, REFERENCE | (TOPDOWN if has_slots else {}), number=4)
    for unit in (0, 1):
        if name == "sierra-forest":  # With an older kernel, whose names cover half of the traffic.
            aliases = {"cas_count_read": "event=0x05,umask=0xcf", "cas_count_write": "event=0x05,umask=0xf0"}
            machine.uncore(f"uncore_imc_{unit}", UNCORE, aliases, alias_files=MEBIBYTES)
        elif name == "sapphire-rapids":  # With Linux 6.1, which has no names.
            machine.uncore(f"uncore_imc_{unit}", UNCORE)
        elif name == "granite-rapids":
            aliases = {
                f"cas_count_{way}_sch{half}": f"event={5 + half},umask={umask}"
                for way, umask in (("read", "0xcf"), ("write", "0xf0"))
                for half in (0, 1)
            }
            machine.uncore(f"uncore_imc_{unit}", UNCORE, aliases, alias_files=MEBIBYTES)
        elif name in SERVERS:
            aliases = {"cas_count_read": "event=0x04,umask=0x03", "cas_count_write": "event=0x04,umask=0x0c"}
            machine.uncore(f"uncore_imc_{unit}", UNCORE, aliases, alias_files=MEBIBYTES)
        elif name in ("tigerlake", *HYBRIDS):
            aliases = {"data_read": "event=0xff,umask=0x20", "data_write": "event=0xff,umask=0x30"}
            machine.uncore(f"uncore_imc_free_running_{unit}", UNCORE, aliases, alias_files=MEBIBYTES)
        else:
            machine.uncore(
                "uncore_imc",
                UNCORE,
                {"data_reads": "event=0x01", "data_writes": "event=0x02"},
                alias_files=MEBIBYTES,
            )
        if name in SERVERS:
            machine.uncore(f"uncore_{'ha' if 'well' in name else 'cha'}_{unit}", UNCORE)
    domains = {"energy-pkg": "event=0x02"} | (
        {"energy-ram": "event=0x03"} if name in SERVERS else {"energy-cores": "event=0x01"}
    )
    machine.uncore("power", {"event": "config:0-7"}, domains, alias_files=JOULES)


def add_amd_pmus(machine, name):
    machine.pmu("cpu", AMD, number=4)
    machine.uncore("amd_l3", UNCORE)
    machine.uncore("amd_df", WIDE_FABRIC if name in ("zen4", "zen5") else NARROW_FABRIC)
    for unit in (0, 1) if name in ("zen4", "zen5") else ():
        machine.uncore(f"amd_umc_{unit}", {"event": "config:0-7", "rdwrmask": "config:8-9"})
    machine.uncore("power", {"event": "config:0-7"}, {"energy-pkg": "event=0x02"}, alias_files=JOULES)
    if name == "zen5":
        events, every_core = {"energy-core": "event=0x01"}, ",".join(map(str, CPUS))
        machine.pmu("power_core", {"event": "config:0-7"}, events, alias_files=JOULES, cpumask=every_core)


def arm_aliases(name):
    """Those that the groups use. For A64FX they use none."""
    return {"a64fx": {}, "neoverse-n1": ARM_CODES}.get(name, ARM_CODES | ARM_SLOT_CODES)


def add_arm_pmus(machine, name):
    aliases = {alias: f"event={code:#06x}" for alias, code in arm_aliases(name).items()}
    machine.pmu("armv8_pmuv3_0", {"event": "config:0-15"}, aliases, cpus=",".join(map(str, CPUS)))
    if name == "neoverse-v2":
        aliases = {"cmem_rd_data": "event=0x1a5", "cmem_wr_total_bytes": "event=0x1db"}
        machine.uncore("nvidia_scf_pmu_0", {"event": "config:0-31"}, aliases)
    elif name != "a64fx":
        formats = {"type": "config:0-15", "eventid": "config:16-26"}
        aliases = {"hnf_mc_reqs": "type=0x5,eventid=0xd", "hnf_mc_retries": "type=0x5,eventid=0xc"}
        machine.uncore("arm_cmn_0", formats, aliases)


def known_machine(root, name, **changes):
    vendor, family, model, _ = known_models()[name]
    machine = Machine(root, vendor, **({"family": family, "model": model} | changes))
    {"intel": add_intel_pmus, "amd": add_amd_pmus, "arm": add_arm_pmus}[vendor](machine, name)
    return machine


def replay(root, dump):
    """The environment for a machine that perfctr --dump-pmus has recorded."""
    for path, content in dump["files"].items():
        file = Path(root) / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content + "\n")
    return {"NUMAWISE_SYSROOT": str(root)}
