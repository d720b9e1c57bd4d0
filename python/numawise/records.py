"""Saved results as flat records: dictionaries of numbers, strings, booleans and None."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Union

Record = dict[str, Union[str, int, float, bool, None]]
Tree = dict[str, Any]

# The list that a reader of each kind most likely wants. Any other kind gives its first list.
_MAIN_TABLES = {
    "analysis": "functions",
    "job": "groups.metrics",
    "job_placement": "nodes.ranks",
    "jobs": "jobs",
    "placement": "threads",
    "profile": "results",
    "results": "results",
    "topology": "cpus",
    "tuning": "candidates",
}
_COUNTS = "counts"
_WHOLE = "summary"


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _flat(tree: Tree, prefix: str = "") -> Record:
    """{"seconds": {"median": 1}} gives seconds_median. Lists of objects are tables of their own."""
    record: Record = {}
    for key, value in tree.items():
        name = prefix + key
        if isinstance(value, dict):
            record.update(_flat(value, f"{name}_"))
        elif key == "findings" and _is_table(value):
            record[name] = ",".join(finding["kind"] for finding in value)
        elif key == "ci95":
            record[f"{name}_low"], record[f"{name}_high"] = value or (None, None)
        elif key == "command" and isinstance(value, list):
            record[name] = shlex.join(value)
        elif not isinstance(value, list):
            record[name] = value
        elif not _is_table(value):
            record[name] = ",".join("" if item is None else str(item) for item in value)
    return record


def _table_paths(tree: Tree, prefix: str = "") -> Iterator[str]:
    for key, value in tree.items():
        if _is_table(value):
            yield prefix + key
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):
                yield from _table_paths(item, f"{prefix}{key}.")


def _rows(tree: Tree, path: list[str]) -> Iterator[Record]:
    """A row of an inner table repeats its outer rows, as "functions_name" and so on."""
    key, *rest = path
    value = tree.get(key)
    for item in value if isinstance(value, list) else [value]:
        if not isinstance(item, dict):
            continue
        if not rest:
            yield _flat(item)
            continue
        outer = _flat(item, f"{key}_") if isinstance(value, list) else {}
        yield from ({**outer, **row} for row in _rows(item, rest))


def _counts_in(scope: Tree, cpus: list[int]) -> Iterator[Record]:
    for group in scope.get("groups") or []:
        for kind in ("event", "metric"):
            for series in group[f"{kind}s"]:
                head = {
                    "group": group["name"],
                    "kind": kind,
                    "name": series["name"],
                    "unit": series.get("unit"),
                }
                head |= {"scope": series.get("scope"), "total": series["total"], "seconds": group["seconds"]}
                for column, value in enumerate(series["values"]):
                    reason = series["reason"] if value is None else None
                    yield head | {"cpu": cpus[column], "value": value, "reason": reason}


def _counts(document: Tree) -> Iterator[Record]:
    """One for each figure and CPU: of each region, or else of each interval, or else of the whole run."""
    if document.get("regions"):
        scopes = [({"region": each["name"], "calls": each["calls"]}, each) for each in document["regions"]]
    elif document.get("timeline"):
        scopes = [
            ({key: each[key] for key in ("time", "elapsed_seconds")}, each) for each in document["timeline"]
        ]
    else:
        scopes = [({}, document)]
    for head, scope in scopes:
        yield from (head | row for row in _counts_in(scope, document["cpus"]))


def _read(path: Path) -> Tree:
    try:
        document = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not JSON, or it is cut short: {error}") from None
    schema = document.get("schema") if isinstance(document, dict) else None
    if not isinstance(schema, str) or not schema.startswith("numawise."):
        raise ValueError(f"{path} is not a result of numawise; save one with -o FILE.json")
    if not schema.endswith("/1"):
        raise ValueError(f"{path} needs a later version of the numawise package")
    return dict(document)


def _files(path: str | os.PathLike[str]) -> list[Path]:
    return sorted(Path(path).glob("*.json")) if os.path.isdir(path) else [Path(path)]


def _tables_of(document: Tree) -> list[str]:
    kind = document["schema"].removeprefix("numawise.").removesuffix("/1")
    if kind == "counters":
        main = [_COUNTS]
    elif kind == "jobs" and document.get("timeline"):
        main = ["timeline.jobs"]
    elif kind == "job" and not any(group["metrics"] for group in document["groups"]):
        main = ["groups.events"]
    elif kind in _MAIN_TABLES:
        main = [_MAIN_TABLES[kind]]
    else:
        main = [key for key, value in document.items() if _is_table(value)][:1] or [_WHOLE]
    return list(dict.fromkeys([*main, *_table_paths(document), _WHOLE]))


def tables(path: str | os.PathLike[str]) -> list[str]:
    """The names that load() takes for this file or directory. The first is its default."""
    return list(dict.fromkeys(name for file in _files(path) for name in _tables_of(_read(file))))


def _is_empty_table(document: Tree, table: str) -> bool:
    return bool(document.get(table.split(".")[0]) == [])


def load(path: str | os.PathLike[str], table: str | None = None) -> list[Record]:
    """The records of a saved result, or of all .json files in a directory, ready for pandas.DataFrame().

    All records have the same keys. What was not measured is None. Raises ValueError for a file that is no
    result, and for a table that no file has."""
    records: list[Record] = []
    is_known = False
    files = _files(path)
    if not files:
        raise ValueError(f"{path} holds no .json file")
    for file in files:
        document = _read(file)
        names = _tables_of(document)
        name = table or names[0]
        is_known = is_known or name in names or _is_empty_table(document, name)
        origin: Record = {"source": str(file), "host": (document.get("machine") or {}).get("host")}
        if isinstance(document.get("rank"), dict):
            origin["rank"] = document["rank"]["rank"]
        if name == _COUNTS and name in names:
            rows = _counts(document)
        else:
            rows = iter([_flat(document)]) if name == _WHOLE else _rows(document, name.split("."))
        records += (origin | row for row in rows)
    if not is_known:
        raise ValueError(f"{path} has no table {table!r}; it has {', '.join(tables(path))}")
    missing: Record = dict.fromkeys(key for record in records for key in record)
    return [missing | record for record in records]
