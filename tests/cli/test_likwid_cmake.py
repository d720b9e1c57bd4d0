"""find_package(likwid), in the ways that public projects call it."""

import json
import os

import pytest

from counting import require_counting
from support import BUILD, ROOT, output, require, run

MAKE = ("make", "-C", ROOT, f"BUILD={os.path.relpath(BUILD, ROOT)}")
PROGRAM = """#include <likwid-marker.h>
int main(void) { LIKWID_MARKER_START("work"); LIKWID_MARKER_STOP("work"); return 0; }
"""
# A folder each, so that no call sees another's variables and targets.
USES = {
    "target": "find_package(likwid 5.1 CONFIG REQUIRED)\nadd_definitions(-DLIKWID_PERFMON)\n"
    "link_libraries(likwid::likwid)",
    "capitals": "find_package(LIKWID REQUIRED)\nadd_definitions(-DLIKWID_PERFMON)\n"
    "link_libraries(LIKWID::LIKWID)",
    "variables": "find_package(Likwid)\nif(LIKWID_FOUND)\nadd_definitions(-DLIKWID_PERFMON)\nendif()\n"
    "include_directories(${LIKWID_INCLUDE_DIRS})\nlink_libraries(${LIKWID_LIBRARIES})",
    "component": "find_package(likwid REQUIRED COMPONENTS marker)\nlink_libraries(likwid::likwid)",
}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after installing, and with a blank in its name."""
    require("cmake")
    directory = tmp_path_factory.mktemp("cmake")
    output(*MAKE, "install-likwid-aliases", f"PREFIX={directory}/first")
    return (directory / "first").rename(directory / "moved tree")


def test_projects_find_the_package_and_their_regions_are_counted(prefix, tmp_path):
    require_counting()
    (tmp_path / "main.c").write_text(PROGRAM)
    top = "cmake_minimum_required(VERSION 3.15)\nproject(user C)\n"
    for name, use in USES.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "CMakeLists.txt").write_text(f"{use}\nadd_executable({name} ../main.c)\n")
        top += f"add_subdirectory({name})\n"
    (tmp_path / "CMakeLists.txt").write_text(top)
    output("cmake", "-S", tmp_path, "-B", tmp_path / "out", f"-DCMAKE_PREFIX_PATH={prefix}")
    output("cmake", "--build", tmp_path / "out")
    for name in USES:
        counted = output(prefix / "bin/likwid-perfctr", "-m", "--json", tmp_path / "out" / name / name)
        assert [region["name"] for region in json.loads(counted)["regions"]] == ["work"]


@pytest.mark.parametrize(
    ("request_", "cause"), [("COMPONENTS nvmarker", "but not nvmarker"), ("6", 'requested version "6"')]
)
def test_what_the_package_lacks_is_not_found(prefix, tmp_path, request_, cause):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.15)\nproject(user NONE)\n"
        f'find_package(likwid {request_} REQUIRED PATHS "{prefix}" NO_DEFAULT_PATH)\n'
    )
    result = run("cmake", "-S", tmp_path, "-B", tmp_path / "out")
    assert result.returncode != 0 and cause in " ".join(result.stderr.split())


def test_the_package_goes_with_the_aliases(tmp_path):
    output(*MAKE, "install-likwid-aliases", f"PREFIX={tmp_path}")
    assert (tmp_path / "share/likwid/likwid-config.cmake").is_file()
    output(*MAKE, "uninstall-likwid-aliases", f"PREFIX={tmp_path}")
    assert not (tmp_path / "share/likwid").exists() and (tmp_path / "bin/topo").exists()
