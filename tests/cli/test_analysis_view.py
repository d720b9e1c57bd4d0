"""The screen, the page and the CSV of an analysis, on made-up results."""

import copy
import csv
import json
import random
import re
from html.parser import HTMLParser

import pytest

from made_up_analyses import (
    allocation,
    analysis,
    finding,
    function,
    lanes,
    rank,
    region,
    saved,
    saved_job,
    shares,
)
from plots import label_faults
from support import document, output, refusal, run

LAUNCH_LINE = "OMP_NUM_THREADS=2 pin -c S0:0-1 ./app " + " ".join(f"--option-{n}  'a  b'" for n in range(9))
FLAWED = {
    "time": shares(serial=0.2, imbalance=0.15),
    "findings": [
        finding("serial_time", 0.2, line=30),
        finding("oversubscribed", 0.1, file=None, line=None, command_line=LAUNCH_LINE),
    ],
}


@pytest.fixture
def shown(tmp_path):
    def show(result, suffix="txt"):
        path = result if not isinstance(result, dict) else saved(tmp_path / "run.json", result)
        output("perfctr", "--report", path, "-o", tmp_path / f"shown.{suffix}")
        return (tmp_path / f"shown.{suffix}").read_text(encoding="utf-8")

    return show


def unwrapped(screen):
    return " ".join(screen.split())


def opening(screen):
    return unwrapped(screen.split("\n\n")[0])


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_a_flawed_run_fits_one_screen_and_keeps_its_launch_line_whole(shown):
    screen = shown(analysis(**FLAWED))
    lines = screen.splitlines()
    assert [line.strip() for line in lines if len(line) > 80] == [LAUNCH_LINE] and len(lines) <= 40
    assert "The main problem is serial time at app.c:30; mending it may save 20%" in opening(screen)
    assert re.search(r"^  serial +20.0%  #{10}$", screen, re.MULTILINE) and "locks" not in screen
    assert re.search(r"^solve +75.0%  app.c:10$", screen, re.MULTILINE)
    assert re.search(r"^app.c:40 +100 MB +100.0%  app.c:41 \(1\) +50.0%$", screen, re.MULTILINE)
    assert screen.index("1. serial_time at app.c:30: may save 20% (2 s)") < screen.index("2. oversubscribed")
    assert "IPC, flops, bandwidth: n/a, this machine has no hardware counters." in screen
    assert "perf events: 5000 samples taken, 0 lost" in screen


def test_a_healthy_run_says_so(shown):
    screen = shown(analysis())
    assert "This run looks healthy." in opening(screen) and "Findings: none" in screen
    assert "Warning" not in screen and "doubts" not in shown(analysis(), "html").split("</style>")[1]


def test_a_run_that_mostly_sleeps_is_not_called_healthy(shown):
    said = opening(shown(analysis(time=shares(blocked=0.9))))
    assert "healthy" not in said and "90% in I/O and sleep" in said


def test_a_prediction_is_not_passed_off_as_a_measurement(shown):
    screen = shown(analysis(findings=[finding("serial_first_touch", 0.3, predicted=True)]))
    assert "healthy on this machine" in opening(screen) and "30%" not in opening(screen)
    assert "may save 30% there" in screen


def test_remote_accesses_without_a_finding_are_explained(shown):
    placement = {"prediction": {"machine": "2 NUMA nodes", "assumes": "pinned threads", "remote_share": 0.5}}
    assert "That is no finding" in unwrapped(shown(analysis(data_placement=placement)))
    found = [finding("serial_first_touch", 0.3, predicted=True)]
    assert "That is no finding" not in unwrapped(shown(analysis(data_placement=placement, findings=found)))


def test_the_counted_figures_stand_beside_their_peaks(shown):
    figures = {"ipc": {"value": 0.5}, "flops_per_s": {"value": 2e9}, "bytes_per_s": {"value": 18e9}}
    peaks = {"peak_flops_per_s": 1e11, "peak_bytes_per_s": 2e10, "memory_bound": True}
    assert (
        "IPC 0.50. Flops 2.00 GFlop/s (2% of the peak). Bandwidth 18.00 GB/s (90% of the peak). "
        "The run is bound by memory."
    ) in unwrapped(shown(analysis(hardware=figures | peaks)))


def test_spinning_in_a_runtime_is_one_row_below_the_programs_functions(shown):
    spinning = [function(f"libgomp.so.1+0x{n}", 0.3, runtime_share=0.3) for n in (1, 2)]
    screen = shown(analysis(functions=[*spinning, function("solve", 0.25)]))
    assert re.search(r"^solve .*\n\[runtimes of threads and MPI\] +60.0%$", screen, re.MULTILINE)
    assert "libgomp" not in screen


@pytest.mark.parametrize(
    ("members", "said"),
    [
        ({"signal": 11, "exit_status": None}, "crashed with signal 11"),
        ({"signal": 9, "exit_status": None}, "was killed by signal 9"),
        ({"exit_status": 3}, "failed with exit status 3"),
        ({"seconds": 0.01}, "too short to judge"),
        (
            {"sampling": {"method": "perf_events", "samples": 700, "lost": 300}},
            "30% of the samples were lost",
        ),
    ],
)
def test_trouble_comes_first(shown, members, said):
    assert said in opening(shown(analysis(**members))) and "healthy" not in shown(analysis(**members))
    assert said in shown(analysis(**members), "html").split("<nav>")[0]


def test_a_part_of_a_run_says_so_at_the_top(shown):
    assert "still running" in opening(shown(analysis(exit_status=None)))
    assert "still running" not in shown(analysis())


def test_the_programs_names_stay_text(shown):
    evil = '=cmd|"<script>alert(1)</script>,\n\x1b[2J;\udcff\u00e9&amp;'
    template = "ns::solve<" + ", ".join(["std::vector<std::pair<int, double> >"] * 40) + ">(int, char**)"
    hot = [{"file": evil, "line": 3, "share": 0.1, "text": 'if (a<b && c>d) puts("</td>");', "inlined": evil}]
    result = analysis(
        command=[evil],
        machine={"host": evil},
        functions=[function(template, 0.5), function(evil, 0.4, file=evil, lines=hot)],
        parallel_regions=[region(evil, 5, file="é" * 200)],
        allocations=[allocation(evil, 1, file=evil)],
        timeline={"bin_seconds": 1, "lanes": lanes(2, evil)},
        stacks=[{"depth": 0, "name": evil, "seconds": 1}],
        findings=[finding("imbalance", 0.2, file=evil, text=evil, remedy=evil, command_line=evil)],
        notes=[evil],
    )
    screen = shown(result)
    assert "\x1b" not in screen and "ns::solve<>()" in screen
    assert max(map(len, screen.splitlines())) <= 80
    page = Page(shown(result, "html"))
    assert not page.tags & {"script", "img", "link", "iframe"} and "src" not in page.attributes
    assert hot[0]["text"] in page.text and "<script>alert(1)</script>" in page.text
    rows = list(csv.reader(shown(result, "csv").splitlines(keepends=True), strict=True))
    cells = {cell for row in rows for cell in row}
    assert len({len(row) for row in rows}) == 1 and not any(cell.startswith("=") for cell in cells)
    assert {template, "'" + evil.replace("\udcff", "\ufffd")} <= cells
    assert re.fullmatch(r"[^;\n]+ 1000\n", shown(result, "folded"))


def test_the_page_has_its_parts_in_order(shown):
    markup = shown(analysis(**FLAWED), "html")
    titles = re.findall(r"<h2[^>]*>(.*?)<", markup)
    assert titles == [
        "Findings",
        "Time",
        "Timeline",
        "Regions",
        "Functions",
        "Hot lines",
        "Allocations",
        "Run",
    ]
    assert markup.index("The main problem") < markup.index("<h2")
    assert LAUNCH_LINE in Page(markup).text and "a[i] = b[i] * s;" in markup


def pictures_of(markup):
    return re.findall(r"<svg xmlns.*?</g>\n</svg>", markup, re.DOTALL)


@pytest.mark.parametrize("threads", [1, 2, 40, 256])
def test_the_plots_are_readable_and_draw_the_right_areas(shown, threads):
    result = analysis(threads=threads, **FLAWED)
    pictures = pictures_of(shown(result, "html"))
    assert len(pictures) == 2 and [label_faults(each)[1] for each in pictures] == [[], []]
    # A bin of the timeline is a square of 8 by 8 units, and has 8 letters.
    areas = [
        sum(int(width) * int(height) for width, height in re.findall(r"h(\d+)v(\d+)", outline))
        for outline in re.findall(r'<path transform[^>]* d="(.*?)"', pictures[1])
    ]
    letters = "".join(lane["bins"] for lane in result["timeline"]["lanes"])
    assert areas == [8 * letters.count(each) for each in "wsi" if each in letters]
    assert float(re.search(r'height="(\d+)"', pictures[1])[1]) < 1000


@pytest.mark.parametrize("size", [4, 32, 1000])
def test_the_page_of_a_job_is_readable(shown, tmp_path, size):
    ranks = [rank(n, size, 9.5 if n == size - 3 else 5 + n % 3 / 4, per_host=8) for n in range(size)]
    merged = document("perfctr", "--report", saved_job(tmp_path / "job", ranks))
    markup, screen = shown(merged, "html"), shown(merged)
    assert [label_faults(each)[1] for each in pictures_of(markup)] == [[], [], []] and len(markup) < 2e6
    assert f"rank {size - 3}" in [lane["name"] for lane in merged["timeline"]["lanes"]]
    assert len(screen.splitlines()) <= 45 and max(map(len, screen.splitlines())) <= 80


@pytest.mark.parametrize(
    ("suffix", "start"), [("txt", "Analysis of "), ("csv", "TABLE,Run,"), ("html", "<!DOC")]
)
def test_a_real_run_that_crashes_at_once_gets_its_report(tmp_path, suffix, start):
    path = tmp_path / f"run.{suffix}"
    result = run("perfctr", "--analyze", "-o", path, "sh", "-c", "ulimit -c 0; kill -SEGV $$", cwd=tmp_path)
    assert result.returncode == -11 and path.read_text().startswith(start)
    assert "crashed with signal 11" in path.read_text()


def test_bench_report_shows_the_same(shown, tmp_path):
    screen = shown(analysis(**FLAWED))
    assert output("bench", "report", tmp_path / "run.json") == screen


def test_a_finding_of_a_later_version_is_not_misnamed(tmp_path):
    path = saved(tmp_path / "run.json", analysis(findings=[finding("slow_moon", 0.5)]))
    assert "unknown kind 'slow_moon'" in refusal("perfctr", "--report", path)


@pytest.mark.parametrize("lacking", ["seconds", "findings"])
def test_a_file_without_the_essentials_is_refused(tmp_path, lacking):
    path = saved(tmp_path / "run.json", analysis() | {lacking: None})
    assert "damaged" in refusal("perfctr", "--report", path)


def test_a_file_that_is_cut_short_is_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps(analysis())[:900])
    assert "cut short" in refusal("perfctr", "--report", tmp_path / "run.json")


def places_in(value):
    """Each (container, key) of a JSON tree."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


def test_damage_never_crashes_it(tmp_path):
    choices = random.Random(17)
    odd = [None, -1, 0, 1e308, -1e308, 1e-320, 2**31 - 1, 2**63, "", "x" * 300, [], [None], {}, True]
    whole = [rank(n, 2, 4 + 5 * n, **FLAWED) for n in range(2)]
    whole.append(document("perfctr", "--report", saved_job(tmp_path / "job", whole)))
    for attempt in range(25):
        damaged = copy.deepcopy(whole)
        places = [place for each in damaged for place in places_in(each) if place[1] != "schema"]
        for container, key in choices.sample(places, 10 + 3 * attempt):
            container[key] = choices.choice(odd)
        first, second, job = (saved(tmp_path / f"{n}.json", each) for n, each in enumerate(damaged))
        for words in ([job], [first, second], [first, job, "--diff"]):
            result = run("perfctr", "--report", *words, "-o", tmp_path / choices.choice(["x.html", "x.txt"]))
            assert result.returncode in (0, 1, 125) and "internal error" not in result.stderr, (
                attempt,
                words,
            )
