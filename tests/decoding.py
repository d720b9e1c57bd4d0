"""The decoders of both architectures, built for this machine, and objdump's view of the same code."""

import functools
import os
import re
import shutil
from collections import namedtuple
from dataclasses import dataclass

from portable import portable
from support import BUILD, ROOT, output, program, require, run, unavailable

HOST = os.uname().machine
X86_REGISTERS = "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15".split()
ARM_REGISTERS = [f"x{number}" for number in range(31)] + ["sp"]
REGISTERS = {"x86_64": X86_REGISTERS, "aarch64": ARM_REGISTERS}

Access = namedtuple("Access", "address size is_write is_exact")


@dataclass
class Listed:
    address: int
    code: bytes
    text: str


def tool(architecture, name):
    if architecture == HOST:
        require(name)
        return name
    return shutil.which(f"{architecture}-linux-gnu-{name}") or portable(architecture).tool(name)


@functools.cache
def decoder(architecture):
    if architecture == HOST:
        return BUILD / "lib/numawise/decoder.so"
    library = "-lcapstone" if architecture == "aarch64" else "-lZydis"
    if "/" not in run("cc", f"-print-file-name=lib{library[2:]}.so").stdout:
        unavailable(f"the library for {library} is not installed")
    first, *others = sorted((ROOT / "src/instructions/modules").glob(f"{architecture}*.c"))
    flags = (f"-I{ROOT}/src", "-DWITH_DECODER", "-fPIC", "-shared", *others, library)
    return program(str(first), f"decoder_{architecture}.so", *flags)


def listing(architecture, path, *options, every=1):
    """{function: [Listed]}, perhaps with only some of the instructions."""
    syntax = ["-Mintel", "--insn-width=15"] if architecture == "x86_64" else []
    functions = {}
    lines = output(tool(architecture, "objdump"), "-dz", *syntax, *options, path).splitlines()
    for number, line in enumerate(lines):
        if line.endswith(">:") and (label := re.fullmatch(r"\w+ <(.*)>:", line)):
            instructions = functions.setdefault(label[1], [])
        elif number % every == 0 and (found := re.fullmatch(r" *(\w+):\t([0-9a-f ]+)\t(.*)", line)):
            code = bytes.fromhex(found[2])[:: -1 if architecture == "aarch64" else 1]
            instructions.append(Listed(int(found[1], 16), code, " ".join(found[3].split())))
    return functions


def resolve(architecture, functions, samples, shift=0, scalable_bytes=32):
    """An Access or None for each (address in the file, registers). The object is loaded `shift` higher."""
    flags = ("-std=c++20", "-O0", f"-I{ROOT}/src", BUILD / "lib/libnumawise.a", "-ldl", "-Wl,--gc-sections")
    driver = program("analysis/resolve_samples.cpp", "resolve_samples", *flags)
    lines = [
        f"function {code[0].address:x} " + b"".join(each.code for each in code).hex(" ") for code in functions
    ]
    for address, registers in samples:
        lines.append("sample " + " ".join(f"{each:x}" for each in (address, address + shift, *registers)))
    answers = output(driver, decoder(architecture), scalable_bytes, input="\n".join(lines) + "\n")
    return [
        None if line == "none" else Access(*(int(word, 16) for word in line.split()))
        for line in answers.splitlines()
    ]
