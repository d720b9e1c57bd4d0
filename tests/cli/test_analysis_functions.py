"""The functions, source lines and stacks of perfctr --analyze."""

import functools
import http.server
import os
import random
import re
import shutil
import threading

import pytest

from analysis import METHODS, analysis_program, analyzed, line_of
from support import BIN, CC, LLVM, ROOT, output, refusal, require, run, unavailable

SOURCE = ROOT / "tests/programs/analysis/functions.c"
PLANTED = {"half": 0.5, "three_tenths": 0.3, "fifth": 0.2}
HALFS_PLACE = (str(SOURCE), line_of("functions.c", "double half("))
CLANG = f"clang-{LLVM}"


@functools.cache
def functions_program(*flags, compiler=None):
    name = re.sub(r"\W", "_", f"functions{compiler or ''}{''.join(flags)}")
    return analysis_program("functions.c", *flags, name=name, compiler=compiler)


def by_name(analysis):
    return {function["name"]: function for function in reversed(analysis["functions"])}


def top_place(analysis):
    top = analysis["functions"][0]
    return top["file"], top["line"]


def stacks_of(analysis):
    """The seconds of each stack, by its names joined with semicolons."""
    path, seconds = [], {}
    for row in analysis["stacks"]:
        path[row["depth"] :] = [row["name"]]
        seconds[";".join(path)] = row["seconds"]
    return seconds


def share_matching(analysis, pattern):
    matching = [seconds for stack, seconds in stacks_of(analysis).items() if re.search(pattern, stack)]
    return sum(matching) / analysis["sampled_seconds"]


def asks_for_debug_information(analysis):
    return any("with -g" in note for note in analysis["notes"])


@pytest.fixture
def split(tmp_path):
    """A stripped copy of a program, in a directory with a blank, and its debug file elsewhere."""

    def make_copies(*flags):
        require("objcopy")
        stripped, debug = tmp_path / "my programs/app", tmp_path / "app.debug"
        stripped.parent.mkdir()
        output("objcopy", "--only-keep-debug", "--compress-debug-sections", functions_program(*flags), debug)
        output("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", functions_program(*flags), stripped)
        return stripped, debug

    return make_copies


def build_id_of(path):
    return re.search(r"Build ID: (\w+)", output("readelf", "-n", path))[1]


@pytest.mark.parametrize("method", METHODS)
def test_shares_agree_with_perf_report(method, tmp_path):
    """perf watches the same run, so that the machine's noise is the same for both."""
    require("perf")
    record = (
        "perf",
        "record",
        "-q",
        "-N",
        "-e",
        "cpu-clock:u",
        "-F",
        1999,
        "-o",
        tmp_path / "perf.data",
        "--",
    )
    if run(*record, "true").returncode != 0:
        unavailable("perf may not sample here")
    app = functions_program()
    analysis = analyzed(app, 30, launcher=(*record, "env", f"PATH={BIN}"), env=METHODS[method])
    report = ("--stdio", "-n", "--sort=dso,symbol", "-i", tmp_path / "perf.data")
    rows = re.findall(rf"(\d+) +{app.name} +\[\.\] (\w+)", output("perf", "report", *report))
    samples = {name: int(count) for count, name in rows}
    for name in PLANTED:
        assert by_name(analysis)[name]["share"] == pytest.approx(
            samples[name] / sum(samples.values()), abs=0.03
        )


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        (None, ()),
        (None, ("-no-pie", "-gdwarf-4")),
        (None, ("-flto",)),
        (None, ("-gsplit-dwarf",)),
        (CLANG, ()),
    ],
)
def test_functions_have_their_lines_and_their_openmp_bodies(compiler, flags):
    analysis = analyzed(functions_program("-fopenmp", *flags, compiler=compiler), 6)
    functions = by_name(analysis)
    assert {function["name"] for function in analysis["functions"][:3]} == set(PLANTED)
    shares = [function["share"] for function in analysis["functions"]]
    assert shares == sorted(shares, reverse=True) and 0.95 < sum(shares) < 1.001
    for name in PLANTED:
        place = (functions[name]["file"], functions[name]["line"], functions[name]["library"])
        assert place == (str(SOURCE), line_of("functions.c", f"double {name}("), "none")
    hot, inlined = functions["half"]["lines"][0], functions["three_tenths"]["lines"][0]
    assert (hot["line"], hot["inlined"]) == (line_of("functions.c", "hot line"), None)
    assert hot["text"] == SOURCE.read_text().splitlines()[hot["line"] - 1].strip()
    assert (inlined["line"], inlined["inlined"]) == (line_of("functions.c", "inlined line"), "inlined_steps")
    assert share_matching(analysis, ";main;caller;three_tenths;inlined_steps$") > 0.15
    assert share_matching(analysis, ";main;fifth;.*;fifth$") > 0.08
    assert not asks_for_debug_information(analysis)


@pytest.mark.parametrize("compiler", [None, CLANG])
def test_without_g_bodies_still_count_for_their_functions(compiler):
    analysis = analyzed(functions_program("-fopenmp", "-g0", compiler=compiler), 4)
    assert {function["name"] for function in analysis["functions"][:3]} == set(PLANTED)
    assert top_place(analysis) == (None, None) and asks_for_debug_information(analysis)


def test_cpp_names_are_short_and_an_allocation_has_the_users_line():
    analysis = analyzed(analysis_program("names.cpp", name="names_cpp"))
    names = [function["name"] for function in analysis["functions"]]
    assert names.count("solver::Grid<>::sweep") == 1 and "main::{lambda}::operator()" in names
    assert by_name(analysis)["solver::Grid<>::sweep"]["lines"][0]["line"] == line_of(
        "names.cpp", "sweep's line"
    )
    largest = max(analysis["allocations"], key=lambda allocation: allocation["size_bytes"])
    assert largest["line"] == largest["first_touch"]["line"] == line_of("names.cpp", "// allocation")


def test_fortran_names(tmp_path):
    app = analysis_program(
        "names.f90", "-fopenmp", "-fno-inline", "-J", tmp_path, name="names_f", compiler="gfortran"
    )
    functions = by_name(analyzed(app))
    assert {"ocean::advect", "old_style", "MAIN"} <= set(functions)
    assert functions["ocean::advect"]["line"] == line_of("names.f90", "subroutine advect")


def test_stacks_pass_the_vdso_the_plt_a_signal_and_an_aligned_frame():
    analysis = analyzed(analysis_program("hard_stacks.c", "-fno-builtin"))
    for pattern in (
        "via_vdso;clock_gettime;.",
        "via_plt;abs",
        "via_signal;.*;on_signal;spin",
        "via_aligned_stack;spin",
    ):
        assert share_matching(analysis, f";main;{pattern}") > 0, stacks_of(analysis)
    assert share_matching(analysis, "^_start;.*;main") > 0.97
    assert "[vdso]" in {function["object"] for function in analysis["functions"]}


def test_a_stripped_program_gets_the_offsets_of_its_functions(split):
    stripped, _ = split()
    analysis = analyzed(stripped, 4)
    starts = {
        name: int(at, 16) for at, name in re.findall(r"(\w+) [tT] (\w+)", output("nm", functions_program()))
    }
    assert {each["name"] for each in analysis["functions"][:3]} == {
        f"app+{starts[name]:#x}" for name in PLANTED
    }
    assert top_place(analysis) == (None, None) and asks_for_debug_information(analysis)


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)])
def test_a_debug_link_is_followed_unless_it_leads_to_another_build(split, flags):
    stripped, debug = split(*flags)
    beside = shutil.copy(debug, stripped.parent)
    analysis = analyzed(stripped, 4)
    assert (analysis["functions"][0]["name"], top_place(analysis)) == ("half", HALFS_PLACE)
    shutil.copy(functions_program("-fopenmp"), beside)
    assert top_place(analyzed(stripped, 2)) == (None, None)


def test_a_debug_file_is_found_by_its_build_id(split, tmp_path):
    stripped, debug = split()
    identity = build_id_of(stripped)
    os.renames(debug, tmp_path / f"store/.build-id/{identity[:2]}/{identity[2:]}.debug")
    assert top_place(analyzed(stripped, 4, env={"NUMAWISE_DEBUG_PATH": f"{tmp_path}/store"})) == HALFS_PLACE


def test_debuginfod_is_asked_only_on_request(split, tmp_path):
    stripped, debug = split()
    wanted, requests = f"/buildid/{build_id_of(stripped)}/debuginfo", []

    class Mock(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            body = debug.read_bytes() if self.path == wanted else b""
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Mock) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        settings = {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
            "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"),
            "no_proxy": "127.0.0.1",
        }
        try:
            assert top_place(analyzed(stripped, 2, env=settings)) == (None, None) and requests == []
            asked = analyzed(stripped, 4, env=settings | {"NUMAWISE_DEBUGINFOD": "1"})
        finally:
            server.shutdown()
    assert (asked["functions"][0]["name"], top_place(asked)) == ("half", HALFS_PLACE) and wanted in requests
    unserved = analyzed(stripped, 2, env={"NUMAWISE_DEBUGINFOD": "1", "DEBUGINFOD_URLS": ""})
    assert any("DEBUGINFOD_URLS" in note for note in unserved["notes"])


def test_a_program_that_is_replaced_keeps_its_names(tmp_path):
    app = shutil.copy(functions_program(), tmp_path / "app")
    assert top_place(analyzed("sh", "-c", '"$0" 6; rm "$0"; cp /bin/true "$0"', app)) == HALFS_PLACE


def test_a_program_that_is_deleted_before_it_starts_has_names(tmp_path):
    app = shutil.copy(functions_program(), tmp_path / "app")
    analysis = analyzed("sh", "-c", 'exec 7<"$0"; rm "$0"; exec /proc/self/fd/7 6', app)
    assert (analysis["functions"][0]["object"], top_place(analysis)) == ("app", HALFS_PLACE)


def test_a_program_that_is_emptied_afterwards_still_gets_a_report(tmp_path):
    app = shutil.copy(functions_program(), tmp_path / "app")
    assert analyzed("sh", "-c", '"$0" 6; : >"$0"', app)["functions"][0]["object"] == "app"


def test_deleted_libraries_are_unwound_and_told_apart_at_the_same_address(tmp_path):
    names = ("libfirst.so", "libsecond.so")
    libraries = [shutil.copy(functions_program("-shared", "-fPIC"), tmp_path / name) for name in names]
    analysis = analyzed(analysis_program("loads_and_deletes.c", "-ldl"), *libraries)
    assert {function["object"] for function in analysis["functions"]} >= set(names)
    assert share_matching(analysis, ";main;[^;]+;[^;]+") > 0.9


def test_damaged_debug_information_costs_only_the_lines(tmp_path):
    whole = functions_program().read_bytes()
    table = output("readelf", "-SW", functions_program())
    sections = re.findall(r"\.debug_\w+ +PROGBITS +\w+ (\w+) (\w+)", table)
    assert sections
    for seed in range(4):
        damaged, chance = bytearray(whole), random.Random(seed)
        for start, size in sections:
            for _ in range(2):
                damaged[int(start, 16) + chance.randrange(int(size, 16))] = chance.randrange(256)
        app = tmp_path / f"app{seed}"
        app.write_bytes(damaged)
        app.chmod(0o755)
        assert "half" in by_name(analyzed(app, 2))


def test_an_edited_source_is_not_quoted(tmp_path):
    source = shutil.copy(SOURCE, tmp_path)
    output(*CC, "-O2", "-g", source, "-o", tmp_path / "app")
    later = (tmp_path / "app").stat().st_mtime + 60
    os.utime(source, (later, later))
    hot = by_name(analyzed(tmp_path / "app", 3))["half"]["lines"][0]
    assert (hot["line"], hot["text"]) == (line_of("functions.c", "hot line"), None)


def test_folded_stacks_come_from_fresh_and_saved_results(tmp_path):
    output("perfctr", "--analyze", "-o", tmp_path / "fresh.folded", functions_program(), 4)
    output("perfctr", "--analyze", "-o", tmp_path / "run.json", functions_program(), 4)
    output("perfctr", "--report", tmp_path / "run.json", "-o", tmp_path / "saved.folded")
    for name in ("fresh", "saved"):
        lines = [line.rsplit(" ", 1) for line in (tmp_path / f"{name}.folded").read_text().splitlines()]
        assert max(lines, key=lambda line: int(line[1]))[0].endswith(";main;caller;half")


def test_only_an_analysis_needs_libdw(tmp_path):
    """An empty file of that name, found first, is as bad as none."""
    if "RPATH" in output("readelf", "-d", BIN.parent / "lib/numawise/elfutils.so"):
        pytest.skip("this build names its own libdw")
    (tmp_path / "libdw.so.1").touch()
    settings = {"LD_LIBRARY_PATH": str(tmp_path)}
    assert "page-faults" in output("perfctr", "-g", "SOFTWARE", "true", env=settings)
    assert "libdw" in refusal("perfctr", "--analyze", "touch", tmp_path / "started", env=settings)
    assert not (tmp_path / "started").exists()
