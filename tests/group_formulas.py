"""What a group's formulas make of given counts, worked out from what perfctr -H says of them."""

import re

from support import document


def explained(machine, group, tool="perfctr"):
    return document(tool, "-H", "-g", group, env=machine.env)["groups"][0]


def metrics_of(group, count_of):
    """{metric: value or None} over one second. `count_of` gives the count of one of the group's counters."""
    values = {counter["name"]: count_of(counter) for counter in group["counters"]}
    values |= {"time": 1, "inverseClock": 1e-9}

    def value(formula):
        known = all(name in values for name in re.findall(r"\b[A-Z]\w*", formula))
        return eval(formula, {}, values) if known else None

    for quantity in group["quantities"]:
        if (result := value(quantity["formula"])) is not None:
            values[quantity["name"]] = result
    return {
        metric["name"]: None if metric["reason"] else value(metric["formula"]) for metric in group["metrics"]
    }


def counts_by_event(counts):
    """For metrics_of(): counts by the makers' names. Other events count 1, so that nothing divides by 0."""
    return lambda counter: counts.get(counter["resolved"], 1)
