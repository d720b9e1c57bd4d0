"""The Makefile's bookkeeping, on a checkout with tiny sources, and the combining of sources."""

import shutil
import sys

import pytest

from support import CXX, ROOT, output

LIBRARY = "build/lib/libnumawise.a"


@pytest.fixture
def checkout(tmp_path):
    for part in ("mk", "scripts", "packaging"):
        (tmp_path / part).symlink_to(ROOT / part)
    for file in ("Makefile", "tests/tests.mk", "tests/combine_sources.py", "src/kernels/compile-flags.txt"):
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / file, tmp_path / file)
    for directory in ("base", "include"):
        (tmp_path / "src" / directory).mkdir()
    for header in ("precompiled", "base/version"):
        (tmp_path / f"src/{header}.hpp").write_text("#include <cstddef>\n")
    return tmp_path


def add_source(checkout, name, local="value"):
    """It defines the function `name`, with the help of a file-local one."""
    code = f"namespace {{\nint {local}() {{ return 1; }}\n}}  // namespace\n"
    (checkout / f"src/base/{name}.cpp").write_text(f'{code}extern "C" int {name}() {{ return {local}(); }}\n')


def functions_in_library(checkout, *settings):
    output("make", "-C", checkout, "BUILD=build", "KERNEL_OBJECTS=", "WERROR=1", *settings, LIBRARY)
    return {line.split()[2] for line in output("nm", checkout / LIBRARY).splitlines() if " T " in line}


@pytest.mark.parametrize("settings", [(), ("COMBINED=%",)])
def test_the_library_follows_removed_and_renamed_sources(checkout, settings):
    for name in ("one", "two", "three"):
        add_source(checkout, name, local=f"{name}_value")
    assert functions_in_library(checkout, *settings) == {"one", "two", "three"}
    (checkout / "src/base/two.cpp").unlink()
    (checkout / "src/base/three.cpp").rename(checkout / "src/base/moved.cpp")
    assert functions_in_library(checkout, *settings) == {"one", "three"}
    built_at = (checkout / LIBRARY).stat().st_mtime_ns
    functions_in_library(checkout, *settings)
    assert (checkout / LIBRARY).stat().st_mtime_ns == built_at


def test_sources_with_the_same_file_local_name_are_not_combined(checkout):
    for name, local in (("one", "value"), ("two", "value"), ("three", "other")):
        add_source(checkout, name, local)
    sources = [f"src/base/{name}.cpp" for name in ("one", "two", "three")]
    files = output(sys.executable, "tests/combine_sources.py", "out", "src-together", *sources, cwd=checkout)
    assert len(files.split()) == 2
    output(*CXX, "-fsyntax-only", "-I.", *files.split(), cwd=checkout)
