"""The disassembly of this machine's kernels. The guest tests have that for aarch64."""

import re

import pytest

from kernel_code import HOST, KERNELS, WIDTH_BYTES, check_code, functions_in
from support import BUILD, LLVM, ROOT, output, require


@pytest.mark.parametrize("kernel", KERNELS)
def test_width_stores_fma_and_prefetch(kernel):
    check_code(kernel, BUILD / "kernels" / f"{kernel}.o", HOST)


@pytest.mark.parametrize(
    "kernel", ["load", "copy_sp", "triad", "ddot_sp", "peakflops", "gather", "clcopy_sp"]
)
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


@pytest.mark.skipif(HOST != "x86_64", reason="it reads x86's addresses")
def test_load_reads_its_lines_in_order():
    for name in ("avx", "avx512"):
        code = functions_in(BUILD / "kernels/load.o", HOST, "objdump")[name]
        reads = [operands for mnemonic, operands in code if mnemonic == "vpaddq" and "[r" in operands][:16]
        offsets = [int(re.search(r"\[\w+([+-]\w+)?\]", each)[1] or "0", 16) for each in reads]
        # The pointer may move on within the step.
        step = 16 * WIDTH_BYTES[name]
        assert [offset % step for offset in offsets] == list(range(0, step, WIDTH_BYTES[name]))
