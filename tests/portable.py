"""The portable tarballs of `make dist`, and the toolchains with glibc 2.28 that built them."""

import fcntl
import functools
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from support import BUILD, make, output, unavailable


@dataclass
class Portable:
    architecture: str
    tarball: Path

    @property
    def work(self):
        return BUILD / "dist" / self.architecture

    @property
    def build(self):
        return self.work / "build"

    @property
    def tree(self):
        """What the tarball holds."""
        return self.work / self.tarball.name.removesuffix(".tar.gz")

    @property
    def glibc(self):
        return self.work / f"toolchain/{self.architecture}-conda-linux-gnu/sysroot/lib64"

    def tool(self, name):
        return str(self.work / f"toolchain/bin/{self.architecture}-conda-linux-gnu-{name}")

    def unpack(self, directory):
        output("tar", "-C", directory, "-xf", self.tarball)
        return directory / self.tree.name


@functools.cache
def portable(architecture):
    if not any(map(shutil.which, ("micromamba", "mamba", "conda"))):
        unavailable("the portable tarball needs micromamba, mamba or conda")
    if not shutil.which("apt-get") and not (BUILD / "dist" / architecture / "hwloc").exists():
        unavailable("the portable tarball needs hwloc's source: run make dist HWLOC_SOURCE=TARBALL first")
    # Guest tests run side by side.
    with (BUILD / f"dist-{architecture}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        said = make("dist", f"DIST_ARCHITECTURES={architecture}", "WERROR=1")
    return Portable(architecture, Path(re.search(r"Built (.*\.tar\.gz)", said)[1]))
