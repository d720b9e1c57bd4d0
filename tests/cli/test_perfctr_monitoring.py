"""perfctr --prometheus and --influx, with the real promtool, node_exporter and Prometheus on loopback."""

import os
import re
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from jobs import series
from monitoring import collector, dashboard_queries, eventually, prometheus, running
from support import (
    ENVIRONMENT,
    ROOT,
    document,
    output,
    program,
    refusal,
    require,
    run,
)

CPU = min(os.sched_getaffinity(0))
FAULTS = f'page_faults_total{{cpu="{CPU}"}}'


class Monitor:
    def __init__(self, process, path):
        self.process, self.path = process, path

    def until(self, holds=lambda _: True):
        """The first sample from now on of which this holds."""
        since = time.time()

        def look():
            sample = series(self.path.read_text())
            return sample["last_sample_timestamp_seconds"] > since and holds(sample) and sample

        return eventually(look)

    def counters(self):
        return sum(
            "perf_event" in os.readlink(path) for path in Path(f"/proc/{self.process.pid}/fd").iterdir()
        )


@pytest.fixture
def monitor(tmp_path, energy_machine):
    path = tmp_path / "textfiles/numawise.prom"
    path.parent.mkdir()
    command = (
        "perfctr",
        "-g",
        "SOFTWARE",
        "-g",
        "ENERGY",
        "-g",
        "MEM",
        "-g",
        "page-faults",
        "-t",
        "50ms",
        "--prometheus",
        path,
    )
    with running(*command, env=energy_machine, stderr=subprocess.PIPE) as process:
        started = Monitor(process, path)
        started.until()
        yield started


def promtool_accepts(text):
    result = run(collector("promtool"), "check", "metrics", input=text)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_names_units_and_labels(monitor):
    sample = monitor.until()
    promtool_accepts(monitor.path.read_text())
    assert {FAULTS, f'page_fault_rate_per_second{{cpu="{CPU}"}}'} < set(sample)
    assert sample['power_watts{socket="0"}'] == pytest.approx(
        sample['energy_joules{socket="0"}'] / sample["interval_seconds"]
    )
    assert not [name for name in sample if "bandwidth" in name or "runtime" in name]
    monitor.process.terminate()
    assert monitor.process.wait() == 0 and "series are left out" in monitor.process.stderr.read()


@pytest.mark.usefixtures("energy_machine")
def test_busy_time_and_each_nodes_memory(tmp_path):
    output("perfctr", "-S", "50ms", "--prometheus", tmp_path / "once.prom")
    text = (tmp_path / "once.prom").read_text()
    promtool_accepts(text)
    sample = series(text)
    assert sample[f'task_clock_seconds_total{{cpu="{CPU}"}}'] < sample["interval_seconds"] + 0.05
    for node in document("topo")["numa_nodes"]:
        if os.path.exists(f"/sys/devices/system/node/node{node['id']}"):
            assert sample[f'memory_size_bytes{{node="{node["id"]}"}}'] == node["memory_bytes"]


def test_every_shipped_metric_has_a_clean_name_in_base_units(tmp_path, energy_machine):
    titles = {"Odd ms [kB]", "gauge [furlong/fortnight]", "Call count", "9 lives"}
    for path in (ROOT / "groups").glob("*.txt"):
        metrics = path.read_text().split("METRICS\n")[1].split("\nLONG")[0]
        titles |= {re.split(r"  +", line)[0] for line in metrics.splitlines() if "  " in line}
    lines = "".join(f"{title}  1 + 0 * F\n" for title in sorted(titles))
    (tmp_path / "all.txt").write_text(f"EVENTSET\nF page-faults\nMETRICS\n{lines}")
    output(
        "perfctr",
        "-g",
        tmp_path / "all.txt",
        "-c",
        "N:0",
        "-S",
        "10ms",
        "--prometheus",
        tmp_path / "all.prom",
        env=energy_machine,
    )
    text = (tmp_path / "all.prom").read_text()
    promtool_accepts(text)
    values = {name.split("{")[0]: value for name, value in series(text).items()}
    assert (
        len(values) > 60
        and values["memory_bandwidth_bytes_per_second"] == values["dp_flops_per_second"] == 1e6
    )
    assert (values["clock_hertz"], values["memory_data_volume_bytes"]) == (1e6, 1e9)
    dashboard = (ROOT / "packaging/monitoring/grafana-dashboard.json").read_text()
    known = set(values) | {"counters_released", "cpu_info"}
    assert set(re.findall(r"numawise_(?!job_)(\w+)", dashboard)) <= known | {
        "memory_free_bytes",
        "memory_page_cache_bytes",
        "numa_other_total",
    }


def test_metrics_with_one_name_and_different_values_are_reported(tmp_path, energy_machine):
    for name, summand in (("a", 1), ("b", 1), ("c", 2)):
        (tmp_path / f"{name}.txt").write_text(f"EVENTSET\nF page-faults\nMETRICS\nRate F * 0 + {summand}\n")

    def monitored(second):
        groups = ("-g", tmp_path / "a.txt", "-g", tmp_path / second)
        return run("perfctr", *groups, "-c", "N:0", "-S", "10ms", "--influx", env=energy_machine)

    clash = monitored("c.txt")
    assert "rate=1" in clash.stdout and "different metrics have the name rate" in clash.stderr
    assert monitored("b.txt").stderr == ""


def test_the_counters_are_released_and_taken_again(monitor):
    before = monitor.until()[FAULTS]
    monitor.process.send_signal(signal.SIGUSR1)
    assert FAULTS not in monitor.until(lambda sample: sample["counters_released"])
    assert eventually(lambda: monitor.counters() == 0)
    monitor.process.send_signal(signal.SIGUSR2)
    assert monitor.until(lambda sample: FAULTS in sample)[FAULTS] >= before


def test_counters_are_opened_anew_after_a_day_and_their_totals_go_on(tmp_path, energy_machine):
    leap = program("clock_jump.c", "libclock_jump.so", "-shared", "-fPIC", "-ldl")
    log, textfile = tmp_path / "log", tmp_path / "node.prom"
    command = ("perfctr", "-g", "page-faults", "-t", "50ms", "--prometheus", textfile)
    environment = energy_machine | {"LD_PRELOAD": str(leap)}
    with log.open("w") as file, running(*command, env=environment, stderr=file) as process:
        monitor, states = Monitor(process, textfile), []
        for _ in range(6):
            total = monitor.until(lambda sample: FAULTS in sample)[FAULTS]
            states.append((log.read_text().count("opened"), total))
            output("taskset", "-c", CPU, "true")
    opened, totals = zip(*states, strict=True)
    assert opened[-1] > opened[0] and totals[-1] > 0 and list(totals) == sorted(totals)


def test_rates_after_a_stop_are_of_the_measured_interval(tmp_path, energy_machine):
    with running(
        "perfctr", "-g", "ENERGY", "-t", "50ms", "--influx", env=energy_machine, stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGSTOP)
        time.sleep(0.7)
        process.send_signal(signal.SIGCONT)
        for line in process.stdout:
            assert re.fullmatch(
                r"numawise,host=\S+(,(cpu|socket|node)=\d+)* \w+=[-+.e\d]+(,\w+=[-+.e\d]+)* \d{19}\n", line
            )
            fields = {name: float(value) for name, value in re.findall(r"(\w+)=([-+.e\d]+)", line.split()[1])}
            if "power_watts" in fields and fields["energy_joules"] / fields["power_watts"] > 0.6:
                return
    pytest.fail("the monitor has ended")


def test_it_outlives_its_directory_and_a_full_disk(monitor):
    eventually(lambda: shutil.rmtree(monitor.path.parent) or True)
    assert "cannot write" in next(line for line in monitor.process.stderr if "left out" not in line)
    monitor.path.parent.mkdir()
    monitor.until()
    resource.prlimit(monitor.process.pid, resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY))
    next(line for line in monitor.process.stderr if "too large" in line)
    assert "last_sample_timestamp_seconds" in series(monitor.path.read_text())
    resource.prlimit(monitor.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    monitor.until()
    monitor.process.terminate()
    assert monitor.process.wait() == 0 and os.listdir(monitor.path.parent) == [monitor.path.name]


def test_prometheus_scrapes_it_and_answers_the_dashboards_queries(monitor, tmp_path):
    with prometheus(monitor.path.parent, tmp_path) as query:
        (power,) = eventually(lambda: query("numawise_power_watts"))
        assert power["metric"]["socket"] == "0" and float(power["value"][1]) > 0
        assert eventually(lambda: query("sum(rate(numawise_page_faults_total[1m]))"))
        assert query("node_textfile_scrape_error")[0]["value"][1] == "0"
        assert sum(bool(query(each)) for each in dashboard_queries()) >= 3


def test_the_unit_is_valid_and_hardened(tmp_path):
    require("systemd-analyze")
    unit = (ROOT / "packaging/monitoring/numawise-monitor.service").read_text()
    path = tmp_path / "numawise-monitor.service"
    path.write_text(unit.replace("=perfctr", f"={shutil.which('perfctr', path=ENVIRONMENT['PATH'])}"))
    assert path.name not in run("systemd-analyze", "verify", "--man=no", path).stderr
    output("systemd-analyze", "security", "--offline=true", "--threshold=20", path)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--influx", "-t TIME"),
        ("--influx -t 1s true", "no command"),
        ("--prometheus /absent/x -t 1s", "cannot write"),
        ("--influx -t 1s --json", "exclude"),
    ],
)
def test_refusals(options, cause):
    assert cause in refusal("perfctr", *options.split())
