"""The portable tarballs, and the toolchains with glibc 2.28 that built them.

The tests build them hardly optimised, which is much quicker. With TEST_RELEASE=1 they use those of make dist.
"""

import functools
import os
import re
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path

from support import BUILD, locked, make, output, unavailable

IS_RELEASE = bool(os.environ.get("TEST_RELEASE"))


@dataclass
class Portable:
    architecture: str
    tarball: Path

    @property
    def work(self):
        return BUILD / "dist" / self.architecture

    @property
    def stage(self):
        return self.work if IS_RELEASE else self.work / "quick"

    @property
    def build(self):
        return self.stage / "build"

    @property
    def tree(self):
        """What the tarball holds."""
        return self.stage / self.tarball.name.removesuffix(".tar.gz")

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
    goal = ("dist", f"DIST_ARCHITECTURES={architecture}") if IS_RELEASE else (f"quick-dist-{architecture}",)
    this_run = os.environ.get("PYTEST_XDIST_TESTRUNUID") or uuid.uuid4().hex
    # Packing replaces the tree, which another worker may be using, so only the first worker of a run packs.
    with locked(f"dist-{architecture}") as note:
        packed_in, _, tarball = note.read().partition(" ")
        if packed_in != this_run:
            tarball = re.search(r"Built (.*\.tar\.gz)", make(*goal, "WERROR=1"))[1]
            note.truncate(0)
            note.write(f"{this_run} {tarball}")
    return Portable(architecture, Path(tarball))
