"""The findings that come from decoding the sampled code: narrow vectors and false sharing."""

import os
import shutil

import pytest

from analysis import analysis_program, analyzed, finding, kinds, line_of
from support import BUILD

NATIVE = "-march=native" if os.uname().machine == "x86_64" else "-mcpu=native"


def vector_loops(*flags):
    return analysis_program("vector_loops.c", *flags, "-lm", name="vector_loops" + "".join(flags))


def test_a_scalar_loop_is_found_and_the_flags_mend_it():
    before = analyzed(vector_loops("-fno-tree-vectorize"), "polynomial", 0.5)
    found = finding(before, "narrow_vectors")
    assert found["file"].endswith("/vector_loops.c")
    assert found["line"] == line_of("vector_loops.c", "the polynomial's loop")
    assert "in polynomial" in found["text"] and "1 number at a time" in found["text"]
    assert f"-O3 {NATIVE}" in found["remedy"] and 0.1 < found["gain"] < 0.7
    assert "narrow_vectors" not in kinds(analyzed(vector_loops("-O3", NATIVE), "polynomial", 0.5))


@pytest.mark.parametrize("loop", ["chain", "chain_in_memory", "strided", "library"])
def test_loops_that_vectors_would_not_speed_up_are_no_finding(loop):
    assert "narrow_vectors" not in kinds(analyzed(vector_loops("-fno-tree-vectorize"), loop, 0.5))


def test_without_the_decoder_the_rest_works_and_the_report_says_why(tmp_path):
    (tmp_path / "bin").mkdir()
    shutil.copy(BUILD / "bin/perfctr", tmp_path / "bin")
    (tmp_path / "share").symlink_to(BUILD / "share")
    shutil.copytree(BUILD / "lib", tmp_path / "lib", ignore=shutil.ignore_patterns("decoder.so", "*.a"))
    path = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    analysis = analyzed(vector_loops("-fno-tree-vectorize"), "polynomial", 0.1, env=path)
    assert analysis["functions"][0]["name"] == "polynomial"
    accesses = analysis["memory_accesses"]
    assert accesses["resolved_share"] is None and "cannot be decoded" in accesses["reason"]
    assert any("vectors is not judged" in note for note in analysis["notes"])


@pytest.fixture
def on_two_cpus(two_cpus):
    return lambda *command: analyzed("-C", "P:{},{}".format(*two_cpus), *command, 0.7)


def shared_lines():
    return analysis_program("shared_lines.c", "-fopenmp")


@pytest.mark.parametrize(
    "way, write", [("adjacent", "the counter's write"), ("interleaved", "the interleaved write")]
)
def test_false_sharing_names_the_allocation_and_the_write(on_two_cpus, way, write):
    found = finding(on_two_cpus(shared_lines(), way), "false_sharing")
    assert found["file"].endswith("/shared_lines.c") and found["line"] == line_of(
        "shared_lines.c", "the block"
    )
    assert found["text"].startswith("2 threads")
    assert f"shared_lines.c:{line_of('shared_lines.c', write)}," in found["text"]


def test_false_sharing_names_a_static_variable(on_two_cpus):
    assert "the variable traffic" in finding(on_two_cpus(shared_lines(), "fields"), "false_sharing")["text"]


@pytest.mark.parametrize("way", ["padded", "one_counter", "histogram", "chunks", "dynamic"])
def test_other_ways_of_sharing_are_not_false_sharing(on_two_cpus, way):
    analysis = on_two_cpus(shared_lines(), way)
    assert "false_sharing" not in kinds(analysis)
    assert analysis["allocations"][0]["line"] == line_of("shared_lines.c", "the block")


def test_threads_on_one_cpu_share_its_cache(two_cpus):
    analysis = analyzed(shared_lines(), "adjacent", 0.4, launcher=("taskset", "-c", two_cpus[0]))
    assert "false_sharing" not in kinds(analysis)


def test_false_sharing_in_a_small_vector_ends_with_padding(on_two_cpus):
    source = "shared_lines.cpp"
    found = finding(on_two_cpus(analysis_program(source, "-pthread", name="shared_vector")), "false_sharing")
    assert found["line"] == line_of(source, "the vector")
    assert f"{source}:{line_of(source, 'the increment')}," in found["text"]
    padded = analysis_program(source, "-pthread", "-DPADDED", name="padded_vector")
    assert "false_sharing" not in kinds(on_two_cpus(padded))
