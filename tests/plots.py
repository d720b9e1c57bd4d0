"""Results of a machine with 256 CPUs, made from the saved samples, and the outlines of a plot's labels."""

import functools
import itertools
import json
import math
import re
from pathlib import Path
from xml.etree import ElementTree

from support import ROOT, unavailable

SAMPLES = ROOT / "tests/data/version1"
CPUS, NODES = 256, 16
SVG = "{http://www.w3.org/2000/svg}"


def sample(name):
    return json.loads((SAMPLES / f"{name}.json").read_text())


def varied(point, factor, **members):
    """A copy whose rates and latencies are so many times the sample's."""
    scaled = {
        key: {name: value * factor for name, value in summary.items() if name not in ("ci95", "samples")}
        | {"ci95": None, "samples": 3}
        for key, summary in point.items()
        if isinstance(summary, dict) and "median" in summary
    }
    return point | scaled | members


def large_results():
    """{name: document}"""
    scale, numa, latency, jacobi = map(sample, ("scale", "numa", "latency", "jacobi"))
    scale["results"] = [
        varied(scale["results"][0], min(threads, 40), threads=threads, cpus=list(range(threads)))
        for threads in range(1, CPUS + 1)
    ]
    numa["results"] = [
        varied(numa["results"][0], 4 - abs(a - b) / 8, cpu_node=a, memory_node=b, cpus=[16 * a])
        for a, b in itertools.product(range(NODES), repeat=2)
    ]
    pair = next(point for point in latency["results"] if point["name"] == "core-to-core")
    latency["results"] = [
        varied(pair, 1 + (a // 8 != b // 8) + (a // 128 != b // 128), cpus=[a, b])
        for a, b in itertools.combinations(range(0, CPUS, 2), 2)
    ]
    label = "first-touch, locality queues with stealing from the farthest node, kji order, unpinned, run {}"
    jacobi["results"] = [
        varied(jacobi["results"][0], 100 + run, label=label.format(run), cpus=list(range(CPUS)))
        for run in range(6)
    ]
    return {"scale": scale, "numa": numa, "latency": latency, "jacobi": jacobi}


@functools.cache
def font(name):
    """DejaVu is the widest of the fonts that browsers fall back on."""
    try:
        from PIL import ImageFont
    except ImportError:
        unavailable("Pillow is not installed")
    path = next(Path("/usr/share/fonts").rglob(f"{name}.ttf"), None)
    return ImageFont.truetype(str(path), 1000) if path else unavailable("the DejaVu fonts are not installed")


def outline(text, style, top):
    """The corners of a label's ink, as complex numbers."""
    size = float(text.get("font-size", style["font-size"])) / 1000
    face = "DejaVuSansMono" if style["font-family"] == "monospace" else "DejaVuSans"
    anchor = {"start": "ls", "middle": "ms", "end": "rs"}[text.get("text-anchor", "start")]
    x0, y0, x1, y1 = font(face + "-Bold" * ("font-weight" in text.attrib)).getbbox(text.text, anchor=anchor)
    place = complex(float(text.get("x")), float(text.get("y")))
    corners = [place + size * complex(x, y) for x, y in ((x0, y0), (x1, y0), (x1, y1), (x0, y1))]
    degrees, x, y = map(float, re.findall(r"[-\d.]+", text.get("transform", "0 0 0")))
    turn = complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees)))
    return [(corner - complex(x, y)) * turn + complex(x, y + top) for corner in corners]


def overlap(first, second):
    """Two rectangles overlap unless their shadows are apart along one of their sides."""
    for side in (box[i + 1] - box[i] for box in (first, second) for i in (0, 1)):
        a, b = ([(corner * side.conjugate()).real for corner in box] for box in (first, second))
        if max(a) <= min(b) or max(b) <= min(a):
            return False
    return True


def label_faults(svg):
    """Returns the number of labels, and what is wrong with any."""
    root = ElementTree.fromstring(svg)
    labels = []
    for group in [root, *root.findall(f"{SVG}g")]:
        top = float(re.findall(r"[\d.]+", group.get("transform", "0 0"))[1])
        labels += [
            (each.text, outline(each, root.attrib, top)) for each in group.findall(f"{SVG}text") if each.text
        ]
    width, height = float(root.get("width")), float(root.get("height"))
    faults = [f"cut short: {shown}" for shown, _ in labels if shown.endswith("...")]
    faults += [
        f"outside: {shown}"
        for shown, box in labels
        if not all(0 <= corner.real <= width and 0 <= corner.imag <= height for corner in box)
    ]
    for (one, its_box), (other, other_box) in itertools.combinations(labels, 2):
        if abs(its_box[0] - other_box[0]) < width and overlap(its_box, other_box):
            faults.append(f"overlap: {one} and {other}")
    return len(labels), faults
