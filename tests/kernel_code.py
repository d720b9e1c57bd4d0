"""Each generated variant must be what its name says. The oracle is the disassembly."""

import os
import re

from support import ROOT, output

HOST = os.uname().machine
KERNELS = sorted(
    path.stem + precision for path in (ROOT / "bench-kernels").glob("*.txt") for precision in ("", "_sp")
)
SCALABLE = 1000
WIDTH_BYTES = {"sse": 16, "avx": 32, "avx512": 64, "neon": 16, "sve": SCALABLE}
SETS = {"x86_64": {"scalar", "sse", "avx", "avx512"}, "aarch64": {"scalar", "neon", "sve"}}
X86_SIZES = {"DWORD": 4, "QWORD": 8, "XMMWORD": 16, "YMMWORD": 32, "ZMMWORD": 64}
ARM_SIZES = {"s": 4, "w": 4, "d": 8, "x": 8, "q": 16, "v": 16, "z": SCALABLE}
WITHOUT_STORES = ("load", "clload", "sum", "ddot", "peakflops")
GATHERING = {"scalar", "avx", "avx512", "sve"}
SCATTERING = {"scalar", "avx512", "sve"}
NOT_CONTIGUOUS = {"gather": GATHERING, "clload": GATHERING, "clstore": SCATTERING, "clcopy": SCATTERING}


def functions_in(compiled, architecture, objdump):
    """{variant: [(mnemonic, operands)]}"""
    syntax = ["-Mintel"] if architecture == "x86_64" else []
    listing = output(objdump, *syntax, "-d", "--no-show-raw-insn", compiled)
    return {
        name: re.findall(r":\t(\S+)[ \t]*(.*)", body)
        for name, body in re.findall(r"<variant_(\w+)>:\n(.*?)(?:\n\n|\Z)", listing, re.DOTALL)
    }


def accesses(instructions, architecture):
    """(is_store, is_nontemporal, bytes of one register) of each access that is not to the stack."""
    for mnemonic, operands in instructions:
        if not re.search(r"(PTR |, )\[", operands) or re.search(r"\[(rsp|rip|sp|x29)|\[rbp-", operands):
            continue
        if architecture == "aarch64" and re.match(r"(ld|st)", mnemonic):
            yield mnemonic.startswith("st"), mnemonic.startswith("stn"), ARM_SIZES[operands.lstrip("{")[0]]
        elif (
            (size := re.search(r"(\w+) PTR", operands))
            and size[1] in X86_SIZES
            and "nop" not in operands + mnemonic
        ):
            yield size.start() == 0, "movnt" in mnemonic, X86_SIZES[size[1]]


def check_gathers(kernel, name, instructions):
    code = "\n".join(map(" ".join, instructions))
    gathers = re.search(r"gather|^ld1\w+ .*\[x\d+, z", code, re.MULTILINE)
    scatters = re.search(r"scatter|^st1\w+ .*\[x\d+, z", code, re.MULTILINE)
    assert bool(gathers) == (kernel != "clstore"), name
    assert bool(scatters) == (kernel in ("clstore", "clcopy")), name
    assert not re.search(r"^(call|bl) ", code, re.MULTILINE), name


def check_variant(kernel, name, instructions, architecture):
    parts = set(name.split("_"))
    (width,) = parts & SETS[architecture]
    if (base := kernel.removesuffix("_sp")) in NOT_CONTIGUOUS and width != "scalar":
        check_gathers(base, name, instructions)
        return width, False
    size = WIDTH_BYTES.get(width, 4 if kernel.endswith("_sp") else 8)
    found = list(accesses(instructions, architecture))
    # Pointers and scalars are loaded too.
    assert size in {each for _, _, each in found} and max(each for _, _, each in found) <= max(size, 8), name
    kinds = {True} if "mem" in parts else {True, False} if "mix" in parts else {False}
    expected = set() if kernel.removesuffix("_sp") in WITHOUT_STORES else {(kind, size) for kind in kinds}
    assert {(is_nontemporal, each) for is_store, is_nontemporal, each in found if is_store} == expected, name
    mnemonics = " ".join(mnemonic for mnemonic, _ in instructions)
    fused = len(re.findall(r"fmadd|fmla|fmad", mnemonics))
    assert bool(fused) == ("fma" in parts), name
    assert bool(re.search(r"prefetch|prfm|prfum", mnemonics)) == ("pf" in parts), name
    assert not re.search(r"\b(call|bl|rep)\b", mnemonics), name
    if kernel.startswith("peakflops"):  # No copy of the work may have been merged with another.
        products = fused or len(re.findall(r"\b(v?mul[sp][sd]|fmul)\b", mnemonics))
        assert products >= 24 and products % 12 == 0, name
    return width, "mem" in parts


def check_code(kernel, compiled, architecture, objdump="objdump"):
    kinds = {
        check_variant(kernel, name, code, architecture)
        for name, code in functions_in(compiled, architecture, objdump).items()
    }
    base = kernel.removesuffix("_sp")
    widths = SETS[architecture] & NOT_CONTIGUOUS.get(base, SETS[architecture])
    store_kinds = [False] if base in (*WITHOUT_STORES, *NOT_CONTIGUOUS) else [False, True]
    assert kinds == {(width, is_nontemporal) for width in widths for is_nontemporal in store_kinds}
