"""The address behind a sample: against objdump, in chosen cases, and in a program that knows its arrays."""

import random
import re
from collections import Counter, defaultdict

import pytest

from decoding import HOST, REGISTERS, Access, listing, resolve, tool
from support import output, program, require

ARCHITECTURES = sorted({HOST, "aarch64"})
A, B, C = 0x7F10_0000_0000, 0x7F20_0000_0000, 0x7F30_0000_0000
SHIFT = 0x5500_0000_0000


def load(address, size):
    return Access(address, size, False, True)


def store(address, size):
    return Access(address, size, True, True)


def somewhere(address, size, is_write=False):
    return Access(address, size, is_write, False)


# The code, with @ where the samples are taken; the registers there; and what each sample gives.
X86_CASES = [
    ("movsd xmm0, [rdi+rax*8+16]; @ addsd xmm1, xmm0", dict(rdi=A, rax=5), [load(A + 56, 8)]),
    ("mov [rdi+rax*4], ecx; add rax, 4; @ mov ecx, [rsi]", dict(rdi=A, rax=9), [store(A + 20, 4)]),
    ("mov ecx, [rdi]; add rdi, rdx; dec rsi; @ nop", dict(rdi=A + 80, rdx=80), [load(A, 4)]),
    ("mov ecx, [rdi+rax]; lea rax, [rax+64]; @ nop", dict(rdi=A, rax=64), [load(A, 4)]),
    ("mov ecx, [rdi]; mov rdx, rdi; xor edi, edi; @ nop", dict(rdx=A), [load(A, 4)]),
    ("mov rax, [rax]; @ nop", dict(rax=B), [None]),
    ("lea rax, [rdi+rcx*8]; mov rax, [rax]; @ nop", dict(rax=B, rdi=A, rcx=2), [load(A + 16, 8)]),
    ("movsxd rax, ecx; shl rax, 3; mov rax, [rdi+rax]; @ nop", dict(rdi=A, rcx=2**32 - 1), [load(A - 8, 8)]),
    ("mov eax, [rdi+rax*4-4]; @ nop", dict(rdi=A, rax=77), [somewhere(A, 4)]),
    ("mov eax, [rax+rdi]; @ nop", dict(rdi=A, rax=77), [somewhere(A, 4)]),
    ("mov rax, [rax+rdi]; @ nop", dict(rdi=64, rax=A), [None]),
    ("1: mov rax, [rax+8]; @ dec rcx; jnz 1b", dict(rax=A), [somewhere(A, 8)]),
    ("1: mov rax, rdi; imul rax, rcx; mov rax, [rax]; @ dec rcx; jnz 1b", dict(rax=A), [None]),
    ("mov eax, [rdi]; @ inc eax; mov [rdi], eax", dict(rdi=A), [store(A, 4)]),
    ("mov eax, [rdi]; @ add rdi, 4; mov [rdi], eax", dict(rdi=A), [load(A, 4)]),
    ("mov eax, [rdi]; @ add rdi, 4; mov [rdi-4], eax", dict(rdi=A), [store(A, 4)]),
    ("lock add qword ptr [rdi], 1; @ nop", dict(rdi=A), [store(A, 8)]),
    ("mov eax, [rdi]; mulsd xmm0, xmm1; @ nop", dict(rdi=A), [None]),
    ("lea rax, [rdi]; nop dword ptr [rdi]; prefetcht0 [rdi]; push rbx; @ nop", dict(rdi=A), [None]),
    ("mov eax, [rdi]; mov rcx, fs:[rdi]; @ nop", dict(rdi=A), [None]),
    ("mov eax, [rip+0x100]; @ nop", {}, [load(SHIFT + 0x106, 4)]),
    ("nop; @ rep movsb", dict(rdi=A, rsi=B), [store(A, 1), load(B, 1)]),
    ("rep stosq; @ nop", dict(rdi=A + 800), [store(A + 792, 8)]),
    ("vgatherdpd ymm0, [rdi+xmm1*8], ymm2; @ nop", dict(rdi=A), [somewhere(A, 8)]),
    ("vscatterqpd [rdi+zmm1*8]{k1}, zmm0; @ nop", dict(rdi=A), [somewhere(A, 8, True)]),
    ("vpgatherqq zmm0{k1}, [zmm1]; @ nop", {}, [None]),
    ("vfmadd231pd zmm0, zmm1, [rdi+r9*8+192]; @ nop", dict(rdi=A, r9=1), [load(A + 200, 64)]),
    ("vmulpd zmm0, zmm1, [rdi+24]{1to8}; @ nop", dict(rdi=A), [load(A + 24, 8)]),
    ("vmovupd [r15-128]{k1}, zmm31; @ nop", dict(r15=A), [store(A - 128, 64)]),
    (
        "1: @ movsd xmm0, [rsi+rax]; mulsd xmm0, [rsp+8]; add rax, 8; addsd xmm0, [rdx+rax-8];"
        "movsd [rdi+rax-8], xmm0; cmp rax, rcx; jne 1b",
        dict(rdi=A, rsi=B, rdx=C, rax=80),
        [load(B + 80, 8), load(C + 80, 8), store(A + 80, 8), load(B + 80, 8)],
    ),
    (
        "1: @ movsxd rax, dword ptr [rsi]; add rsi, 4; addsd xmm0, [rdi+rax*8]; cmp rsi, rcx; jne 1b",
        dict(rdi=A, rsi=B, rax=3),
        [load(B, 4), load(A + 24, 8)],
    ),
    ("1: @ mulsd xmm0, xmm0; dec rcx; jnz 1b; mov eax, [rdi]", dict(rdi=A), [None]),
]
ARM_CASES = [
    ("ldr d0, [x1, x2, lsl 3]; @ nop", dict(x1=A, x2=5), [load(A + 40, 8)]),
    ("ldrsw x0, [x1, w2, sxtw 2]; @ nop", dict(x1=A, x2=2**32 - 1), [load(A - 4, 4)]),
    ("ldr q0, [x1], 16; @ nop", dict(x1=A + 16), [load(A, 16)]),
    ("str d0, [x1, -8]!; @ nop", dict(x1=A), [store(A, 8)]),
    ("stp q0, q1, [x29], 32; add x29, x29, 1, lsl 12; @ nop", dict(x29=A + 4128), [store(A, 32)]),
    ("ld2 {v0.2d, v1.2d}, [x1], x2; @ nop", dict(x1=A + 48, x2=48), [load(A, 32)]),
    ("ld1 {v0.4s, v1.4s}, [x1], 32; @ nop", dict(x1=A + 32), [load(A, 32)]),
    ("ld1r {v0.4s}, [x1]; cmp x1, x2; @ nop", dict(x1=A), [load(A, 4)]),
    ("st1 {v0.d}[1], [x1]; @ nop", dict(x1=A), [store(A, 8)]),
    ("ldp x0, x1, [x1]; @ nop", dict(x1=A), [None]),
    ("1: ldr x0, [x0]; @ cbnz x0, 1b", dict(x0=A), [somewhere(A, 8)]),
    ("adrp x0, .; ldr w0, [x0, 64]; @ nop", {}, [load(SHIFT + 64, 4)]),
    ("ldr d0, .+64; @ nop", {}, [load(SHIFT + 64, 8)]),
    (
        "prfm pldl1keep, [x1]; prfd pldl1keep, p0, [x1]; prfd pldl1keep, p0, [x1, z0.d, lsl 3]; @ nop",
        dict(x1=A),
        [None],
    ),
    ("ldaddal x0, x2, [x1]; @ nop", dict(x1=A), [store(A, 8)]),
    ("casal w0, w2, [x1]; @ nop", dict(x1=A), [store(A, 4)]),
    ("ldapr x0, [x1]; @ nop", dict(x1=A), [load(A, 8)]),
    ("stlxr w3, x0, [x1]; @ nop", dict(x1=A), [store(A, 8)]),
    ("ld1d z0.d, p0/z, [x1, x2, lsl 3]; incd x2; @ nop", dict(x1=A, x2=12), [load(A + 64, 32)]),
    ("ld1sw z0.d, p0/z, [x1, 2, mul vl]; addvl x1, x1, 2; @ nop", dict(x1=A + 64), [load(A + 32, 16)]),
    ("st1w z0.s, p0, [x1, -1, mul vl]; @ nop", dict(x1=A), [store(A - 32, 32)]),
    ("st1d z0.d, p0, [x1, x2, lsl 3]; cntd x2; @ nop", dict(x1=A, x2=4), [somewhere(A, 32, True)]),
    ("ld2d {z0.d, z1.d}, p0/z, [x1, 2, mul vl]; @ nop", dict(x1=A), [load(A + 64, 64)]),
    ("stnt1d z0.d, p0, [x1, x2, lsl 3]; @ nop", dict(x1=A, x2=1), [store(A + 8, 32)]),
    ("ld1rd z0.d, p0/z, [x1, 16]; @ nop", dict(x1=A), [load(A + 16, 8)]),
    ("ldr z0, [x1, -3, mul vl]; @ nop", dict(x1=A), [load(A - 96, 32)]),
    ("str p0, [x1, 1, mul vl]; @ nop", dict(x1=A), [store(A + 4, 4)]),
    ("ld1d z0.d, p0/z, [x1, z1.d, lsl 3]; @ nop", dict(x1=A), [somewhere(A, 8)]),
    ("ld1w z0.s, p0/z, [x1, z1.s, sxtw 2]; @ nop", dict(x1=A), [somewhere(A, 4)]),
    ("st1d z0.d, p0, [x1, z1.d, lsl 3]; @ nop", dict(x1=A), [somewhere(A, 8, True)]),
    ("ld1d z0.d, p0/z, [z1.d]; @ nop", dict(x1=A), [None]),
    ("st1d z0.d, p0, [z1.d]; @ nop", dict(x1=A), [None]),
    (
        "1: @ ldr d0, [x1], 8; ldr d1, [x2, x3]; add x3, x3, 8; str d0, [x0, x3]; cmp x3, x4; b.ne 1b",
        dict(x0=A, x1=B, x2=C, x3=16),
        [load(B, 8), load(C + 16, 8), store(A + 24, 8)],
    ),
]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_chosen_cases(architecture, tmp_path):
    cases = X86_CASES if architecture == "x86_64" else ARM_CASES
    source = [".intel_syntax noprefix" if architecture == "x86_64" else ".arch armv8.3-a+sve"]
    # With a section each, they all begin at address 0.
    for number, (code, _, _) in enumerate(cases):
        source += [f'.section .text.{number},"ax"', f"case{number}:", code.replace("@", f"sample{number}:")]
    output(tool(architecture, "as"), "-o", tmp_path / "cases.o", input="\n".join(source) + "\n")
    parts = listing(architecture, tmp_path / "cases.o")
    for number, (code, registers, expected) in enumerate(cases):
        # Of two names for one address, objdump shows one.
        function = parts.get(f"case{number}", []) + parts.get(f"sample{number}", [])
        at = parts.get(f"sample{number}", function)[0].address
        sample = (at, [registers.get(name, 0) for name in REGISTERS[architecture]])
        assert resolve(architecture, [function], [sample] * len(expected), SHIFT) == expected, code


def by_objdump_x86(instruction, values):
    """The address and size in objdump's text, None if there are none, or ... for a special case."""
    text = instruction.text
    if re.match(r"(data16 |cs )*(lea|nop|prefetch)", text) or not re.search(r"\[|[dfg]s:", text):
        return None
    found = re.fullmatch(r"(.*?)(\w+) (?:PTR|BCST) \[([^]]*)\]([^[]*)", text)
    sizes = dict(BYTE=1, WORD=2, DWORD=4, QWORD=8, TBYTE=10, XMMWORD=16, YMMWORD=32, ZMMWORD=64)
    if not found or found[2] not in sizes or re.search(r"\be|mm|riz|\dd\b", found[3]):
        return ...
    address = eval(found[3], values | {"rip": SHIFT + len(instruction.code) + instruction.address})
    return address % 2**64, sizes[found[2]]


def by_objdump_arm(instruction, values):
    text = instruction.text
    if not re.match("ld|st|cas|swp", text):
        return None
    found = re.fullmatch(r"\w+ ([^[{z]*), \[(\w+)(?:, #(-?\d+)|, (x\d+)(?:, lsl #(\d))?)?\].*", text)
    if not found or re.match(r"(ld|st)\d|\w+g|stgp", text.split()[0]):
        return ...
    name, moved = text.split()[0], found[1].split(", ")
    size = dict(b=1, h=2, w=4).get(name[-1]) or dict(b=1, h=2, s=4, w=4, d=8, x=8, q=16)[moved[-1][0]]
    address = values[found[2]] + int(found[3] or 0) + (values.get(found[4], 0) << int(found[5] or 0))
    return address % 2**64, size * (2 if re.search("[^w]p(sw)?$", name) else 1)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_operands_in_the_c_library_agree_with_objdump(architecture):
    library = output(tool(architecture, "gcc"), "-print-file-name=libc.so.6").strip()
    functions = listing(architecture, library, "-j", ".text", every=16).values()
    code = [each for function in functions for each in function]
    # Each becomes a function of its own, too far from the others for a branch.
    for number, each in enumerate(code):
        each.address = number << 33
    chance = random.Random(1)
    values = {name: chance.getrandbits(40) for name in REGISTERS[architecture]}
    by_objdump = by_objdump_x86 if architecture == "x86_64" else by_objdump_arm
    expected = [(each, by_objdump(each, values)) for each in code]
    expected = [pair for pair in expected if pair[1] is not ...]
    # Each is a function of its own, followed by nothing.
    samples = [(each.address, values.values()) for each, _ in expected]
    found = resolve(architecture, [[each] for each, _ in expected], samples, SHIFT)
    wrong = [
        (each.text, truth, access)
        for (each, truth), access in zip(expected, found, strict=True)
        if truth != (access and access[:2])
    ]
    assert not wrong[:20] and sum(truth is not None for _, truth in expected) > 3000


ARRAYS_OF_LOOP = {
    "triad": {"a", "b", "c"},
    "stencil": {"a", "b"},
    "backwards": {"a", "b"},
    "in_static_array": {"fixed", "b"},
    "gather": {"a", "b", "indices"},
    "at_random": {"b"},
    "chase": {"nodes"},
}


def arrays_by_loop(architecture, flags, emulator, elements):
    """For each loop, how many samples resolve to each array, to another place ("wrong"), or to None."""
    name = "own_addresses_" + re.sub(r"\W", "", architecture + flags)
    built = program("analysis/own_addresses.c", name, *flags.split(), compiler=tool(architecture, "gcc"))
    lines = [line.split() for line in output(*emulator, built, elements, 200).splitlines()]
    code = {}
    for function in ("main", *ARRAYS_OF_LOOP):
        code |= listing(architecture, built, f"--disassemble={function}")
    shift = int(lines[0][1], 16) - code.pop("main")[0].address
    loop_at = {each.address: loop for loop, function in code.items() for each in function}
    arrays = [(words[1], int(words[2], 16), int(words[3], 16)) for words in lines if words[0] == "array"]
    samples = [[int(word, 16) for word in words[1:]] for words in lines if words[0] == "sample"]
    samples = [(at - shift, registers) for at, *registers in samples if at - shift in loop_at]
    counts = defaultdict(Counter)
    for (at, _), access in zip(samples, resolve(architecture, code.values(), samples, shift), strict=True):
        inside = access and [name for name, start, size in arrays if 0 <= access.address - start < size]
        counts[loop_at[at]][access and (inside or ["wrong"])[0]] += 1
    return counts


@pytest.mark.parametrize("flags", ["-O2", "-O3 -march=native"])
def test_samples_on_this_cpu_name_the_right_arrays(flags):
    counts = arrays_by_loop(HOST, flags, [], 1 << 22)
    print(counts)
    for loop, arrays in ARRAYS_OF_LOOP.items():
        right = sum(counts[loop][array] for array in arrays)
        assert right >= 0.9 * (counts[loop].total() - counts[loop][None]), (loop, counts[loop])
        assert right >= 0.5 * counts[loop].total() > 0, (loop, counts[loop])
    # The time goes into the random reads, and not into the two arrays that are streamed beside them.
    assert counts["gather"].most_common(1)[0][0] == "b"


EMULATED = [
    ("x86_64", "-O2"),
    ("x86_64", "-O3 -march=haswell"),
    ("aarch64", "-O2"),
    ("aarch64", "-O3"),
    ("aarch64", "-O3 -march=armv8.2-a+sve"),
]


@pytest.mark.parametrize("architecture, flags", [each for each in EMULATED if each[0] in ARCHITECTURES])
def test_samples_under_emulation_reach_every_array_of_a_loop(architecture, flags):
    require(f"qemu-{architecture}")
    cpu = "max,sve-default-vector-length=32" if architecture == "aarch64" else "max"
    counts = arrays_by_loop(architecture, f"{flags} -static", [f"qemu-{architecture}", "-cpu", cpu], 1 << 14)
    print(counts)
    for loop, arrays in ARRAYS_OF_LOOP.items():
        total = counts[loop].total()
        assert sum(counts[loop][array] for array in arrays) >= 0.9 * total > 0, (loop, counts[loop])
        assert min(counts[loop][array] for array in arrays) >= 0.1 * total, (loop, counts[loop])
