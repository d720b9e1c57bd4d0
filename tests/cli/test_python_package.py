"""The Python package: its regions under the real perfctr, its records, and both ways to install it."""

import json
import sys

import pytest

import numawise
from counting import require_counting
from support import BUILD, ROOT, TWO_SOCKETS, document, make, output, run, unavailable

PACKAGE = {"PYTHONPATH": str(BUILD / "share/numawise/python"), "PYTHONDONTWRITEBYTECODE": "1"}
DATA = ROOT / "tests/data"
MARKED = """
import mmap, threading, numawise

@numawise.region("täuch")
def touch(pages):
    "Its text."
    memory = mmap.mmap(-1, pages * mmap.PAGESIZE)
    for page in range(pages):
        memory[page * mmap.PAGESIZE] = 1
    return pages

assert touch(500) == 500 and touch.__doc__ == "Its text."
thread = threading.Thread(target=touch, args=[300])
thread.start()
thread.join()
try:
    with numawise.region("failing"):
        numawise.work("failing", 3, size_bytes=4)
        raise KeyError
except KeyError:
    open("done", "w").close()
"""


def counted(directory, *command, env=None):
    result = run(
        "perfctr",
        "-m",
        "-g",
        "page-faults",
        "-o",
        "run.json",
        *command,
        cwd=directory,
        env=PACKAGE | (env or {}),
    )
    assert result.returncode == 0, result.stderr
    return result, json.loads((directory / "run.json").read_text())


def test_regions_count_what_happens_in_them_in_any_thread_and_end_at_an_exception(tmp_path):
    require_counting()
    result, saved = counted(tmp_path, sys.executable, "-c", MARKED)
    touch, failing = saved["regions"]
    assert (touch["name"], touch["calls"], failing["calls"], result.stderr) == ("täuch", 2, 1, "")
    assert 800 <= touch["groups"][0]["events"][0]["total"] <= 850
    assert (failing["declared"]["flops"], failing["declared"]["bytes"]) == (3, 4)
    rows = [row for row in numawise.load(tmp_path / "run.json") if row["region"] == "täuch"]
    assert sum(row["value"] or 0 for row in rows) == rows[0]["total"] >= 800


def test_without_perfctr_or_without_the_library_the_program_just_runs(tmp_path):
    plain = run(sys.executable, "-c", MARKED, cwd=tmp_path, env=PACKAGE)
    assert (plain.returncode, plain.stdout, plain.stderr) == (0, "", "")
    (tmp_path / "done").unlink()
    result, _ = counted(tmp_path, sys.executable, "-c", MARKED, env={"NUMAWISE_MARKER_LIBRARY": "/absent.so"})
    assert (tmp_path / "done").exists() and "measures no region" in result.stderr


def test_a_decorator_without_a_name_is_an_error_at_once():
    with pytest.raises(TypeError, match="needs a name"):
        numawise.region(print)


@pytest.fixture
def pandas():
    try:
        import pandas
    except ImportError:
        unavailable("pandas is not installed")
    return pandas


def test_the_numpy_example(tmp_path, pandas):
    result, saved = counted(tmp_path, sys.executable, ROOT / "examples/triad.py")
    table = pandas.DataFrame(numawise.load(tmp_path / "run.json", "regions")).set_index("name")
    assert result.stdout == "7.0\n" and not saved["warnings"]
    assert table["calls"].to_dict() == {"with temporaries": 20, "in place": 20}
    assert list(table["declared_flops"]) == [20 * 2 * 2_000_000] * 2


@pytest.mark.parametrize("path", sorted(DATA.rglob("*.json")), ids=lambda path: str(path.relative_to(DATA)))
def test_every_table_of_every_saved_result_is_flat_and_even(path, pandas):
    for table in numawise.tables(path):
        records = numawise.load(path, table)
        assert records and pandas.DataFrame(records).shape == (len(records), len(records[0]))
        assert all(record.keys() == records[0].keys() for record in records)
        assert not any(isinstance(value, list | dict) for record in records for value in record.values())


def test_the_records_have_the_files_figures(tmp_path):
    saved = json.loads((DATA / "results-1.json").read_text())["results"][0]
    record = numawise.load(DATA / "results-1.json")[0]
    assert [record[f"bytes_per_s_{key}"] for key in ("median", "ci95_low", "ci95_high")] == [
        saved["bytes_per_s"]["median"],
        *saved["bytes_per_s"]["ci95"],
    ]
    line = numawise.load(DATA / "analysis-1/after.json", "functions.lines")[0]
    assert (
        line["functions_name"] == numawise.load(DATA / "analysis-1/after.json")[0]["name"]
        and line["line"] > 0
    )
    assert {row["kind"] for row in numawise.load(DATA / "jobs-1.json", "jobs.findings")} == {"unused_cores"}
    output("topo", "--topology", TWO_SOCKETS, "-o", tmp_path / "topo.json")
    assert [cpu["id"] for cpu in numawise.load(tmp_path)] == [
        cpu["id"] for cpu in document("topo", "--topology", TWO_SOCKETS)["cpus"]
    ]


def test_a_directory_gives_the_records_of_all_ranks(tmp_path):
    for name in ("rank0.json", "rank1.json"):
        (tmp_path / name).write_text(
            (DATA / "version1" / name).read_text(), encoding="utf-8-sig", newline="\r\n"
        )
    assert {record["rank"] for record in numawise.load(tmp_path)} == {0, 1}


@pytest.mark.parametrize(
    ("content", "table", "cause"),
    [
        ("TABLE,a", None, "not JSON"),
        ("[1]", None, "not a result of numawise"),
        ('{"schema": "numawise.results/2"}', None, "later version"),
        ('{"schema": "numawise.results/1", "results": [{"a": 1}]}', "resluts", "it has results, summary"),
    ],
)
def test_a_wrong_file_or_table_is_named(tmp_path, content, table, cause):
    (tmp_path / "x.json").write_text(content)
    with pytest.raises(ValueError, match=cause):
        numawise.load(tmp_path / "x.json", table)


FINDS_TYPES = (
    "import numawise, pathlib; print(pathlib.Path(numawise.__file__).with_name('py.typed').exists())"
)


def test_pip_installs_it_from_the_checkout_and_it_finds_the_library(tmp_path):
    if run(sys.executable, "-m", "venv", tmp_path / "venv").returncode != 0:
        unavailable("Python's venv is not installed")
    python = tmp_path / "venv/bin/python"
    output(python, "-m", "pip", "install", ROOT, timeout=600)
    assert output(python, "-c", FINDS_TYPES, cwd=tmp_path) == "True\n"
    assert len(counted(tmp_path, python, "-c", MARKED, env={"PYTHONPATH": ""})[1]["regions"]) == 2


def test_make_install_puts_it_where_the_users_python_looks(tmp_path):
    user = {"PYTHONUSERBASE": str(tmp_path)}
    make("install", f"PREFIX={tmp_path}", env=user)
    assert output("python3", "-c", FINDS_TYPES, cwd="/", env=user) == "True\n"
    make("uninstall", f"PREFIX={tmp_path}", env=user)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
