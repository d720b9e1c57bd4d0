"""Mark regions for `perfctr -m`, and read numawise's results. See numawise-python(3).

with numawise.region("solve"):
    solve()

table = pandas.DataFrame(numawise.load("run.json"))
"""

from .markers import Region, region, work
from .records import Record, load, tables

__all__ = ["Record", "Region", "load", "region", "tables", "work"]
