import ctypes
import fnmatch
import os
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite(
    "support", "analysis", "guest.boot", "misplaced_data", "kernel_code", "library", "terminals"
)

from counting import can_count_whole_cpus  # noqa: E402
from fake_pmus import UNCORE, Machine, known_machine, known_models  # noqa: E402
from probes import masks  # noqa: E402
from support import BUILD, output, unavailable  # noqa: E402

# Files whose tests need no idle machine. They start in this order, the longest first, so that two workers end
# together. A new file runs alone until it is listed here.
PARALLEL = """
    guest/test_ring4_memory guest/test_arm_pmu guest/test_slurm* guest/test_locality guest/*
    cli/test_packaging_* cli/test_counters_* cli/test_expected_output cli/test_likwid_cmake cli/test_setup
    cli/test_build cli/test_tools_option_lists cli/test_tools_help cli/test_tools_input_files
    cli/test_python_package cli/test_results_placements cli/test_pin_devices
    cli/test_analysis_view cli/test_results_analyses
    cli/test_bench_saved_results cli/test_perfctr_plans cli/test_likwid_perfctr_listings
    cli/test_pin_expressions cli/test_pin_rank_plans cli/test_kernels_* cli/test_tools_usage_errors
    cli/test_analysis_functions cli/test_pin_tune
    cli/test_report_* cli/test_topo* cli/test_pin_gpus cli/test_tools_conventions cli/test_likwid_options
    cli/test_arrays_lines cli/test_instructions_* cli/test_tools_setting_remedies
    cli/test_shim_sanitized_programs cli/test_public_library cli/test_recording
    cli/test_solvers_* cli/test_pin_runtimes cli/test_pin_libraries cli/test_pin_threads
    cli/test_likwid_layout cli/test_likwid_mpirun cli/test_affinity_launch cli/test_tools_result_files
    cli/test_perfctr_large_runs
    cli/test_tools_exit_status cli/test_perfctr_terminal cli/test_shim_and_marker_descriptors
""".split()
# Files whose tests boot guests, build packages or download.
SLOW = (
    *("guest/*", "cli/test_packaging_*", "cli/test_setup", "cli/test_counters_*", "cli/test_likwid_*"),
    *("cli/test_perfctr_monitoring", "cli/test_jobs_monitoring", "cli/test_python_package"),
)
SLOW_SECONDS = 1800


def place_in(patterns, item):
    """The index of the first pattern that matches the test's file, or None."""
    name = f"{item.path.parent.name}/{item.path.stem}"
    return next((index for index, each in enumerate(patterns) if fnmatch.fnmatch(name, each)), None)


@pytest.hookimpl(tryfirst=True)  # Before -m selects by the marks.
def pytest_collection_modifyitems(items):
    for item in items:
        if place_in(PARALLEL, item) is not None:
            item.add_marker(pytest.mark.parallel)
        if place_in(SLOW, item) is not None:
            item.add_marker(pytest.mark.timeout(SLOW_SECONDS))
    items.sort(key=lambda item: place_in(PARALLEL, item) or 0)


@pytest.fixture(scope="session")
def two_cpus():
    """Two allowed CPUs, the higher first, so that the right order is not the natural one."""
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    return [cpus[1], cpus[0]]


@pytest.fixture
def pinned(two_cpus):
    """Runs a probe under pin on the two CPUs, and returns the masks that it reports."""

    def run_pinned(*command, options=(), **environment):
        return masks(output("pin", "-c", "P:{},{}".format(*two_cpus), *options, *command, env=environment))

    return run_pinned


@pytest.fixture
def energy_machine(tmp_path):
    """The environment for a machine whose socket draws 50 W, by a clock under another name."""
    if not can_count_whole_cpus():
        pytest.skip("this user may not count whole CPUs")
    machine = Machine(tmp_path / "root")
    units = {"scale": "5e-8", "unit": "Joules"}
    machine.uncore("power", UNCORE, {"energy-pkg": "event=0x00"}, number=1, alias_files=units)
    return machine.env


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    return {name: known_machine(tmp_path_factory.mktemp(name), name) for name in known_models()}


@pytest.fixture
def libpfm():
    if os.uname().machine != "x86_64":
        pytest.skip("libpfm4 has the x86 tables only on x86")
    try:
        ctypes.CDLL("libpfm.so.4")
    except OSError:
        unavailable("libpfm4 is not installed")


@pytest.fixture(scope="session")
def public_tree():
    """A copy of the built tools that any user can run, wherever the checkout is."""
    with tempfile.TemporaryDirectory() as directory:
        tree = Path(directory)
        tree.chmod(0o755)
        for part in ("bin", "lib", "share", "examples"):
            shutil.copytree(BUILD / part, tree / part)
        yield tree


def pytest_terminal_summary(terminalreporter):
    def has_guests(outcome):
        return any("tests/guest/" in report.nodeid for report in terminalreporter.stats.get(outcome, []))

    if has_guests("skipped") and not has_guests("passed"):
        terminalreporter.write_line("Skipped the guests: NUMA and counters were not tested on a real kernel.")
