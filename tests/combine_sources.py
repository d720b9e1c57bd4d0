"""Writes C++ files that each include many sources, and prints their paths.

Most of the time for a source goes into the templates of the standard library, so a combined file takes about
a third as long as its sources would. Lint and the builds that only tests use take this short cut. Two sources
that could see each other's file-local names go into different files, so nobody has to keep those distinct.

usage: combine_sources.py DIRECTORY by-directory|src-together SOURCE...
"""

import functools
import re
import sys
from pathlib import Path

# Warnings about what the sources would not see if they were compiled alone.
PROLOGUE = """#pragma GCC diagnostic ignored "-Wshadow"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif
"""
TYPE = r"(?:struct|class|union|enum(?: class)?|using|concept|namespace) (?:alignas\(\w+\) )?(\w+)"


def declared_names(code):
    """The names that it declares at namespace scope, where clang-format does not indent."""
    code = re.sub(r"//.*|\[\[.*?\]\] ?|^template <.*>$", "", code, flags=re.MULTILINE)
    names = set()
    for line in re.findall(r"^\w.*", code, re.MULTILINE):
        while (shorter := re.sub(r"<[^<>]*>", "", line)) != line:
            line = shorter
        if found := re.match(TYPE, line) or re.match(r"[^(={;]*?[ *&](\w+) ?[(={;[]", line):
            names.add(found[1])
    for enumerators in re.findall(r"^enum (?!class)[^{;]*\{(.*?)\}", code, re.MULTILINE | re.DOTALL):
        names.update(re.findall(r"(?:^|,)\s*(\w+)", enumerators))
    return names - {"numawise", "operator"}


@functools.cache
def local_names(path):
    code = path.read_text()
    parts = re.findall(r"^namespace \{$(.*?)^\}  // namespace$", code, re.MULTILINE | re.DOTALL)
    parts += re.findall(r"^(?:static|constexpr|using) .*|^const [^(\n]*=.*", code, re.MULTILINE)
    macros = re.findall(r"^#define (\w+)", code, re.MULTILINE)
    return declared_names("\n".join(parts)) | set(macros)


@functools.cache
def visible_names(path):
    """Those of the file and of the project's headers that it includes."""
    code = path.read_text()
    names = declared_names(code) | local_names(path)
    for header in re.findall(r'^#include "(.*)"', code, re.MULTILINE):
        for directory in (path.parent, Path("src"), Path("tools")):
            if (directory / header).exists():
                names |= visible_names(directory / header)
                break
    return names


def can_share_a_file(one, other):
    return not (local_names(one) & visible_names(other) or local_names(other) & visible_names(one))


def groups_of(sources):
    groups = []
    for source in sources:
        fitting = (group for group in groups if all(can_share_a_file(source, other) for other in group))
        if group := next(fitting, None):
            group.append(source)
        else:
            groups.append([source])
    return groups


def write_if_changed(path, text):
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def main(directory, mode, *names):
    by_place = {}
    for source in map(Path, sorted(names)):
        place = "src" if mode == "src-together" and source.parts[0] == "src" else source.parent
        by_place.setdefault(place, []).append(source)
    for place, sources in by_place.items():
        for number, group in enumerate(groups_of(sources), 1):
            path = Path(directory, place, f"{number}.cpp")
            lines = (f'#include "{source}"  // NOLINT(bugprone-suspicious-include)\n' for source in group)
            write_if_changed(path, PROLOGUE + "".join(lines))
            print(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
