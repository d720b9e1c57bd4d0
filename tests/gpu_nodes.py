"""Made-up nodes with GPUs: as XML for --topology, and as files for NUMAWISE_SYSROOT."""

from fake_pmus import CPUS, Machine, mask

NVIDIA, AMD, INTEL = 0x10DE, 0x1002, 0x8086


def bus_id(gpu):
    return f"0000:{0x10 + gpu:02x}:00.0"


def node_xml(distances, cores, gpu_nodes):
    """NUMA nodes of so many cores each, with these distances. GPU k is beside node gpu_nodes[k]."""
    nodes = range(len(distances))

    def element(kind, cpus, near, inside="", more=""):
        cpuset, nodeset = (sum(1 << bit for bit in bits) for bits in (cpus, near))
        sets = "".join(
            f' {start}cpuset="{cpuset:#x}" {start}nodeset="{nodeset:#x}"'
            for start in ("", "complete_", "allowed_")[: 3 if kind == "Machine" else 2]
        )
        return f'<object type="{kind}"{sets}{more}>\n{inside}</object>\n'

    def package(node):
        cpus = range(node * cores, (node + 1) * cores)
        inside = element("NUMANode", cpus, [node], more=f' os_index="{node}"')
        for cpu in cpus:
            inside += element("Core", [cpu], [node], element("PU", [cpu], [node], more=f' os_index="{cpu}"'))
        for gpu in (gpu for gpu, home in enumerate(gpu_nodes) if home == node):
            kind = "0302 [10de:20b0] [10de:134f] a1"
            inside += f'<object type="PCIDev" pci_busid="{bus_id(gpu)}" pci_type="{kind}"/>\n'
        return element("Package", cpus, [node], inside)

    def listing(tag, values):
        text = "".join(f"{value} " for value in values)
        return f'<{tag} length="{len(text)}">{text}</{tag}>\n'

    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE topology SYSTEM "hwloc2.dtd">\n'
        '<topology version="2.0">\n'
        + element("Machine", range(len(nodes) * cores), nodes, "".join(map(package, nodes)))
        + f'<distances2 type="NUMANode" nbobjs="{len(nodes)}" kind="5" name="NUMALatency" indexing="os">\n'
        + listing("indexes", nodes)
        + listing("u64values", [distance for row in distances for distance in row])
        + "</distances2>\n</topology>\n"
    )


def nvidia_uuid(gpu):
    return f"GPU-{gpu}a2b3c4d-0000-1111-2222-333344445555"


def amd_uuid(gpu):
    return f"GPU-{0xAB00 + gpu:016x}"


class GpuNode(Machine):
    """Two sockets, with GPUs 0 and 1 beside the second and 2 and 3 beside the first. `usable` are those that
    the job may open. The drivers' own numbers for them run against the bus."""

    def __init__(self, root, vendor, usable=(0, 1, 2, 3), models=(1, 1, 1, 1), partitions=1):
        super().__init__(root, sockets=2)
        for gpu in range(4):
            self.add_pci_device(gpu, vendor, models[gpu])
            minor = 3 - gpu
            if gpu in usable:
                self.write(
                    f"/dev/nvidia{minor}" if vendor == NVIDIA else f"/dev/dri/renderD{128 + minor}", ""
                )
            if vendor == NVIDIA:
                facts = f"Model: \t\t Made up\nGPU UUID: \t {nvidia_uuid(gpu)}\nDevice Minor: \t {minor}"
                self.write(f"/proc/driver/nvidia/gpus/{bus_id(gpu)}/information", facts)
            elif vendor == INTEL:
                for name in (f"renderD{128 + minor}/dev", *(f"card{gpu}/gt/gt{n}/id" for n in (0, 1))):
                    self.write(f"/sys/bus/pci/devices/{bus_id(gpu)}/drm/{name}", "")
            else:
                for part in range(partitions):
                    self.add_kfd_node(1 + minor * partitions + part, gpu, part, gpu in usable)

    def add_pci_device(self, number, vendor, model, kind=0x030200, socket=None):
        directory = f"/sys/devices/pci{bus_id(number)[:7]}/{bus_id(number)}"
        near = mask([CPUS[1 - number // 2 if socket is None else socket]])
        files = {
            "class": f"{kind:#08x}",
            "vendor": f"{vendor:#x}",
            "device": f"{model:#x}",
            "local_cpus": near,
        }
        for name, content in files.items():
            self.write(f"{directory}/{name}", content)
        self.link("/sys/bus/pci/devices", directory)
        return directory

    def link(self, listing, directory):
        link = self.root / listing[1:] / directory.rpartition("/")[2]
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to("../" * (listing.count("/") - 1) + directory.removeprefix("/sys/"))

    def add_card(self, name, socket, **port):
        """One whose name begins with "eth" has no RDMA. `port` changes the files of the others' port."""
        number = len(list((self.root / "sys/bus/pci/devices").iterdir()))
        if name.startswith("eth"):
            kind, pci_class, files = "net", 0x020000, {"operstate": "up", "speed": 1000}
        else:
            port = {"state": "4: ACTIVE", "link_layer": "InfiniBand", "rate": "200 Gb/sec (4X HDR)"} | port
            kind, pci_class, files = (
                "infiniband",
                0x020700,
                {f"ports/1/{key}": value for key, value in port.items()},
            )
        directory = f"{self.add_pci_device(number, 0x15B3, 1, pci_class, socket)}/{kind}/{name}"
        for file, content in files.items():
            self.write(f"{directory}/{file}", content)
        self.link(f"/sys/class/{kind}", directory)

    def add_kfd_node(self, node, gpu, partition, is_readable):
        nodes = "/sys/class/kfd/kfd/topology/nodes"
        self.write(f"{nodes}/0/properties", "cpu_cores_count 2\nsimd_count 0")
        if not is_readable:  # A directory stands in for the file that answers EPERM: reading it fails too.
            (self.root / f"{nodes[1:]}/{node}/properties").mkdir(parents=True)
            return
        self.write(
            f"{nodes}/{node}/properties",
            f"simd_count 440\nlocation_id {(0x10 + gpu) << 8 | partition}\ndomain 0\n"
            f"drm_render_minor {131 - gpu}\nunique_id {0xAB00 + gpu}",
        )
