"""Dependencies point one way, as the table in docs/architecture.md says."""

import re

from support import ROOT


def test_each_directory_includes_only_lower_layers():
    table = re.findall(
        r"^\| (\d+) \| `\w+/([\w*]+)`", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE
    )
    layers = {name: int(layer) for layer, name in table}
    sources = [path for top in ("src", "tools") for path in ROOT.glob(f"{top}/*/*") if path.is_file()]
    assert sources
    for source in sources:
        own = source.parent.name
        layer = layers[own if own in layers or source.parts[-3] == "src" else "*"]
        for used in re.findall(r'^#include "(\w+)/', source.read_text(), re.MULTILINE):
            assert used == own or layers[used] < layer, f"{source} includes {used}/"
