"""What the tests of perfctr's modes share."""

import functools
import json

from support import output, require, run, unavailable

START_UP_FAULTS = 400


@functools.cache
def perf_counts(event, *options):
    """Whether perf itself can count the event here."""
    require("perf")
    result = run("perf", "stat", *options, "-x,", "-e", f"{event}:u", "true")
    return result.returncode == 0 and result.stderr[:1].isdigit()


def require_counting():
    if not perf_counts("page-faults"):
        unavailable("perf_event_open is forbidden here")


def can_count_whole_cpus():
    return perf_counts("page-faults", "-a")


def measured(directory, *arguments, **options):
    """perfctr's JSON, kept apart from the command's output."""
    output("perfctr", "-o", directory / "out.json", *arguments, **options)
    return json.loads((directory / "out.json").read_text())


def by_name(entries):
    return {entry["name"]: entry for entry in entries}
