"""Each generated variant must be what its name says. The oracle is the disassembly."""

import os
import re

import pytest

from support import BUILD, ROOT, output, require

KERNELS = sorted(path.stem for path in (ROOT / "bench-kernels").glob("*.txt"))
HOST = os.uname().machine
COMPILERS = {"built": HOST, "clang-16": HOST} | (
    {"aarch64-linux-gnu-gcc": "aarch64"} if HOST != "aarch64" else {}
)
WIDTH_BYTES = {"scalar": 8, "sse": 16, "avx": 32, "avx512": 64, "neon": 16}
SETS = {"x86_64": {"scalar", "sse", "avx", "avx512"}, "aarch64": {"scalar", "neon"}}
X86_SIZES = {"QWORD": 8, "XMMWORD": 16, "YMMWORD": 32, "ZMMWORD": 64}


def functions_of(kernel, compiler, directory):
    """{variant: [(mnemonic, operands)]}"""
    compiled = BUILD / "kernels" / f"{kernel}.o"
    if compiler != "built":
        require(compiler)
        flags = re.search(r"^KERNEL_CFLAGS = (.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1].split()
        source, compiled = compiled.with_suffix(".c"), directory / "kernel.o"
        output(compiler, *flags, "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/src", "-c", source, "-o", compiled)
    tool = ["objdump"] if COMPILERS[compiler] == HOST else ["aarch64-linux-gnu-objdump"]
    syntax = ["-Mintel"] if COMPILERS[compiler] == "x86_64" else []
    listing = output(*tool, *syntax, "-d", "--no-show-raw-insn", compiled)
    return {
        name: re.findall(r":\t(\S+)[ \t]*(.*)", body)
        for name, body in re.findall(r"<(\w+)>:\n(.*?)(?:\n\n|\Z)", listing, re.DOTALL)
    }


def accesses(instructions, architecture):
    """(is_store, is_nontemporal, bytes of one register) of each access that is not to the stack."""
    for mnemonic, operands in instructions:
        if "[" not in operands or re.search(r"\[(rsp|rip|sp)|\[rbp-", operands):
            continue
        if architecture == "aarch64" and re.match(r"(ld|st)", mnemonic):
            yield mnemonic.startswith("st"), mnemonic == "stnp", 16 if operands[0] in "qv{" else 8
        elif (size := re.search(r"(\w+) PTR", operands)) and size[1] in X86_SIZES and "nop" not in mnemonic:
            yield size.start() == 0, "movnt" in mnemonic, X86_SIZES[size[1]]


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("kernel", KERNELS)
def test_width_stores_fma_and_prefetch(kernel, compiler, tmp_path):
    architecture = COMPILERS[compiler]
    functions = functions_of(kernel, compiler, tmp_path)
    kinds = set()
    for name, instructions in functions.items():
        parts = set(name.split("_"))
        (width,) = parts & set(WIDTH_BYTES)
        kinds.add((width, "mem" in parts))
        found = list(accesses(instructions, architecture))
        assert max(size for _, _, size in found) == WIDTH_BYTES[width], name
        stores = {(is_nontemporal, size) for is_store, is_nontemporal, size in found if is_store}
        assert stores == (set() if kernel == "load" else {("mem" in parts, WIDTH_BYTES[width])}), name
        mnemonics = " ".join(mnemonic for mnemonic, _ in instructions)
        assert bool(re.search(r"fmadd|fmla", mnemonics)) == ("fma" in parts), name
        assert bool(re.search(r"prefetch|prfm|prfum", mnemonics)) == ("pf" in parts), name
        assert not re.search(r"\b(call|bl|rep)\b", mnemonics), name
    store_kinds = [False] if kernel == "load" else [False, True]
    assert kinds == {
        (width, is_nontemporal) for width in SETS[architecture] for is_nontemporal in store_kinds
    }
