"""How soon the report follows the end of a program that has 200 MB of debug information."""

import json
import os
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from paired import BUILD, ROOT, Comparison, output

DEBUG_BYTES = 200e6
# One unit with the usual weight of templates. It is compiled once, and linked many times under other names.
UNIT = """
#include <map>
#include <regex>
#include <unordered_map>
#include <vector>
extern "C" double unit(long steps) {
  std::vector<double> cells(1000, 1);
  std::unordered_map<std::string, std::map<int, std::string>> names;
  if (steps < 0) return std::regex_match(names["a"][1], std::regex("a*"));
  double sum = 0;
  for (long step = 0; step < steps; ++step) sum = sum / 2 + cells[step % cells.size()];
  return sum;
}
"""
# The time is spread over all units, so that the profile needs many of them. It ends by printing the time.
MAIN = """
#include <cstdio>
#include <ctime>
extern "C" double {declarations};
int main() {{
  {calls}
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  std::printf("%ld.%09ld\\n", now.tv_sec, now.tv_nsec);
}}
"""


def debug_bytes(path: Path) -> int:
    return sum(map(int, re.findall(r"^\.debug_\w+ +(\d+)", output("size", "-A", path), re.MULTILINE)))


def large_program(directory: Path, compiler: list[str]) -> Path:
    unit, app = directory / "unit.o", directory / "app"
    (directory / "unit.cpp").write_text(UNIT)
    output(*compiler, "-O1", "-g", "-c", directory / "unit.cpp", "-o", unit)
    # The linker merges the units' strings, which so count only once.
    strings = int(re.search(r"^\.debug_str +(\d+)", output("size", "-A", unit), re.MULTILINE)[1])
    count = int(DEBUG_BYTES / (debug_bytes(unit) - strings)) + 1
    copies = [directory / f"unit{number}.o" for number in range(count)]
    for number, copy in enumerate(copies):
        output("objcopy", f"--redefine-sym=unit=unit{number}", unit, copy)
    declarations = ", ".join(f"unit{number}(long)" for number in range(count))
    calls = " ".join(f"unit{number}({30_000_000 // (count - number + 3)});" for number in range(count))
    (directory / "main.cpp").write_text(MAIN.format(declarations=declarations, calls=calls))
    output(*compiler, "-g", directory / "main.cpp", *copies, "-o", app)
    return app


def seconds_after_the_end(app: Path) -> float:
    report = app.with_suffix(".json")
    ended_at = float(output(BUILD / "bin/perfctr", "--analyze", "-o", report, app))
    seconds = time.monotonic() - ended_at
    functions = [each for each in json.loads(report.read_text())["functions"] if each["object"] == app.name]
    if not functions[0].get("lines") or not all(each["line"] for each in functions[:10]):
        raise ChildProcessError("the report lacks the source lines of the top functions")
    return seconds


def comparisons() -> Iterator[Comparison]:
    clang = f"clang++-{output(ROOT / 'scripts/packages', 'llvm').strip()}"
    for compiler in (shlex.split(os.environ.get("CXX", "c++")), *([[clang]] if shutil.which(clang) else [])):
        with tempfile.TemporaryDirectory() as directory:
            app = large_program(Path(directory), compiler)
            title = f"Report after the end, with {debug_bytes(app) / 1e6:.0f} MB of DWARF from {compiler[0]}"
            yield Comparison(title, partial(seconds_after_the_end, app), None, "s", at_most=2, most_runs=3)
