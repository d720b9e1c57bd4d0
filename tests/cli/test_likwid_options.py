"""Options that have LIKWID's meaning under its names, and keep ours under our own."""

import json
import re

import pytest

from counting import require_counting
from likwid import alias, ours
from support import document, refusal, run

CONFINED = ("--topology", "package:2 [numa] core:8 pu:1", "--allowed", "4-11", "-p", "-c")


def test_iterations_are_the_whole_run():
    (result,) = json.loads(ours("bench -t sum -w N:32kB:1 -i 7 --json").stdout)["results"]
    assert (result["sweeps"], result["seconds"]["samples"]) == (7, 1)
    (result,) = document("bench", "-t", "sum_scalar", "-w", "N:32kB:1", "-i", 7)["results"]
    assert (result["sweeps"], result["seconds"]["samples"]) == (7, 15)


def test_a_timed_run_has_ten_iterations_at_least():
    assert "Iterations per thread:\t10\n" in ours("bench -t load -w N:8MB:1 -s 1us").stdout


@pytest.mark.parametrize(
    ("expression", "cpus"),
    [("4-11", "4,5,6,7,8,9,10,11"), ("9,5", "9,5"), ("5@10", "5,10"), ("4-7", "8,9,10,11"), ("0,1", "4,5")],
)
def test_a_confined_process_names_its_own_cpus_where_they_cannot_be_positions(expression, cpus):
    assert ours("pin", *CONFINED, expression).stdout == cpus + "\n"


def test_numbers_that_are_neither_positions_nor_own_cpus_are_refused():
    for expression in ("0,9", "8-12"):
        result = run(alias("pin"), *CONFINED, expression)
        assert result.returncode == 125 and "past their end" in result.stderr
    assert "P:LIST" in refusal("pin", *CONFINED, "4-11")


@pytest.mark.parametrize("line", ["topology {}", "perfctr -C N:0 {} true"])
def test_the_suffix_of_an_output_file_has_likwids_meaning(line, tmp_path):
    require_counting()
    for options, name, start in (
        ("-o run.log", "run.log", "STRUCT,Info,3"),
        ("-o a.txt", "a.txt", "-" * 80 + "\nCPU name:\t"),
        ("-O -o b.txt", "b.txt", "STRUCT,Info,3"),
        ("-o c_%j_%r.csv", "c_X_X.csv", "STRUCT,Info,3"),
    ):
        assert ours(line.format(options), cwd=tmp_path).stdout == ""
        assert (tmp_path / name).read_text().startswith(start)
    assert "suffix" in refusal("topo", "-o", "own.log", cwd=tmp_path)


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("bench -t copy -w N:32kB:1 -o copy.S", "assembly"),
        ("bench -t copy -w N:32kB:1 -s 1 -i 5", "keep one"),
        ("perfctr -C N:0 -M 2 true", "0 or 1"),
        ("perfctr -C N:0 -W FLOPS true", "unknown option"),
        ("perfctr -c N:0 -s 0x1 true", "-C"),
        ("pin -d : true", "-p"),
        ("pin -p -S", "--sweep excludes --print"),
        ("perfctr -t 1s --stats true", "--timeline excludes --stats"),
        ("perfctr -i -g CLOCK", "--group excludes --info"),
        ("memsweeper --allowed 0", "leave out"),
        ("powermeter --info", "topo --power"),
        ("powermeter -f", "sensors"),
    ],
)
def test_an_option_without_effect_is_refused(line, remedy, tmp_path):
    name, *words = line.split()
    result = run(alias(name), *words, cwd=tmp_path)
    assert result.returncode in (2, 125) and re.fullmatch(f".*{remedy}.*\n", result.stderr)
    assert not result.stdout and not list(tmp_path.iterdir())
