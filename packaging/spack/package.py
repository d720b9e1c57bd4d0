"""The recipe for Spack 1.0 and later. Copy it into a repository of yours as packages/numawise/package.py, and
in a checkout run `spack dev-build numawise@main`."""

from spack.package import depends_on, variant, version
from spack_repo.builtin.build_systems.makefile import MakefilePackage


class Numawise(MakefilePackage):
    """Topology, pinning, hardware counters and benchmarks for one node."""

    has_code = False
    version("main")

    variant("tbb", default=True, description="Compare with oneTBB in bench")
    variant("scotch", default=True, description="Repartition in bench amr")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("hwloc@2.4:")
    depends_on("fmt@8:")
    depends_on("cli11@2.1:")
    depends_on("rapidjson@1.1:")
    depends_on("numactl")
    depends_on("elfutils@0.176:")
    # Spack has no Zydis, which does the same on x86-64.
    depends_on("capstone@4:", when="target=aarch64:")
    # Loaded by dlopen, which finds it through the run path that only a link dependency gets.
    depends_on("libpfm4", type=("link", "run"))
    depends_on("intel-tbb@2021:", when="+tbb")
    depends_on("scotch~mpi", when="+scotch")

    @property
    def install_targets(self) -> list[str]:
        return ["install", f"PREFIX={self.prefix}"]
