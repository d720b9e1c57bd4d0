"""The disassembly of this machine's kernels. The guest tests have that for aarch64."""

import pytest

from kernel_code import HOST, KERNELS, check_code
from support import BUILD, LLVM, ROOT, output, require


@pytest.mark.parametrize("kernel", KERNELS)
def test_width_stores_fma_and_prefetch(kernel):
    check_code(kernel, BUILD / "kernels" / f"{kernel}.o", HOST)


@pytest.mark.parametrize("kernel", ["load", "copy_sp", "triad", "ddot_sp", "peakflops", "gather"])
def test_clang_gives_the_same(kernel, tmp_path):
    require(f"clang-{LLVM}")
    flags = [*(ROOT / "src/kernels/compile-flags.txt").read_text().split(), "-Wall", "-Wextra", "-Werror"]
    output(
        f"clang-{LLVM}",
        *flags,
        f"-I{ROOT}/src",
        "-c",
        BUILD / "kernels" / f"{kernel}.c",
        "-o",
        tmp_path / "k.o",
    )
    check_code(kernel, tmp_path / "k.o", HOST)
