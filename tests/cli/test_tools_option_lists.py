"""A command's help, both shells' completion and its man page list the same options."""

import functools
import re

import pytest

from support import ROOT, output, require

SOLVERS = ("jacobi", "stencil", "cg", "amr")
WHOLE_NODE = ("node", "model", "report", "check", "compare")
OPTION = r"(?<![\w-])(?:--[\w-]+|-[a-zA-Z]\b)"


@functools.cache
def commands():
    listed = re.findall(r"^  ([a-z]+)  +\w", output("bench", "-h").split("Examples:")[0], re.MULTILINE)
    return ["topo", "pin", "pin --tune", "perfctr", "bench", *(f"bench {name}" for name in listed)]


@functools.cache
def in_help(command):
    """The short and the long ones."""
    lines = re.findall(r"^ {2,6}((?:-\w, )*--[\w-]+)", output(*command.split(), "-h"), re.MULTILINE)
    return set(re.findall(OPTION, " ".join(lines)))


def long_ones(options):
    return {option for option in options if option.startswith("--")}


def in_page(page):
    """Those that head an entry. An entry that begins otherwise is an example."""
    entries = re.findall(r"^\.T[PQ].*\n(.*)", (ROOT / "man" / page).read_text(), re.MULTILINE)
    plain = (re.sub(r'^\.[BIR]+ |\\f[BIRP]|"', "", entry).replace("\\-", "-") for entry in entries)
    return {option for entry in plain if entry.startswith("-") for option in re.findall(OPTION, entry)}


def pages_of(command):
    """Its own page, and then those that it refers to for options that it shares."""
    if command == "pin --tune":
        return ["pin-tune.1", "numawise.7"]
    tool, _, name = command.partition(" ")
    own = ["bench-solvers.1"] if name in SOLVERS else ["bench-node.1"] if name in WHOLE_NODE else []
    return [
        *own,
        f"{tool}.1",
        *(["perfctr-analyze.1", "perfctr-jobs.1", "pin.1"] if tool == "perfctr" else []),
        "numawise.7",
    ]


def test_the_man_pages_have_an_entry_for_each_option_of_the_help():
    missing = {
        command: sorted(in_help(command).difference(*map(in_page, pages_of(command))))
        for command in commands()
    }
    assert {command: options for command, options in missing.items() if options} == {}


@pytest.mark.parametrize(
    "page",
    [
        "topo.1",
        "pin.1",
        "pin-tune.1",
        "perfctr.1",
        "perfctr-analyze.1",
        "perfctr-jobs.1",
        "bench.1",
        "bench-solvers.1",
        "bench-node.1",
        "numawise.7",
    ],
)
def test_the_help_has_each_option_of_a_man_page(page):
    main_page = "perfctr.1" if page.startswith("perfctr-") else page
    described = [each for each in commands() if main_page in (pages_of(each)[0], "numawise.7")]
    assert in_page(page) and in_page(page).difference(*map(in_help, described)) == set()


def test_bash_completes_the_long_options_of_the_help():
    for command in commands():
        script = f"""source {ROOT}/packaging/completion/bash.sh
            COMP_WORDS=({command} --); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _numawise "${{COMP_WORDS[0]}}" -- "${{COMP_WORDS[-2]}}"
            echo "${{COMPREPLY[@]}}" """
        assert set(output("bash", "-c", script).split()) == long_ones(in_help(command)), command


def test_zsh_completes_the_options_of_the_help():
    require("zsh")
    for command in commands():
        script = f"""_arguments() {{ print -rl -- "$@" }}
            words=({command} -); CURRENT=$#words; service=$words[1]
            source {ROOT}/packaging/completion/zsh"""
        offered = re.findall(r"^\*(-[\w-]+)\[", output("zsh", "-fc", script), re.MULTILINE)
        assert set(offered) == in_help(command), command
