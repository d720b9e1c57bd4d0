"""The installed tree and the packages for Debian and RPM, used as a site would."""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

import probes
from probes import in_order, masks
from support import BUILD, ROOT, make, output, require, run, unprivileged

TOOLS = ("topo", "pin", "perfctr", "bench")
BUSY_SHELL = ("sh", "-c", "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done")


def do_their_main_jobs(start, two_cpus, probe, **options):
    """`start` is what comes before a tool's name."""
    assert "NUMA domains:" in output(f"{start}topo", **options)
    assert masks(
        output(f"{start}pin", "-c", "P:{},{}".format(*two_cpus), probe, "pool", 1, **options)
    ) == in_order(two_cpus)
    assert "page-faults" in output(f"{start}perfctr", "-g", "SOFTWARE", "true", **options)
    analysis = json.loads(output(f"{start}perfctr", "--analyze", "--json", *BUSY_SHELL, **options))
    assert analysis["functions"]
    assert "MByte/s" in output(f"{start}bench", "-t", "copy_scalar", "--size", "1MB", "-i", 1, **options)


@pytest.fixture(scope="module")
def tree():
    """Installed with a prefix for the programs, and then moved to a path with a blank and a colon."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o755)
        make("install", f"DESTDIR={directory}/staged here", "PREFIX=/opt/nw", "PROGRAM_PREFIX=nw-")
        yield Path(directory, "staged here/opt/nw").rename(Path(directory, "moved to: here"))


@pytest.fixture(scope="module")
def plain_tree(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={prefix}")
    return prefix


def test_a_moved_tree_serves_a_user_without_a_home_or_write_access(tree, two_cpus):
    assert sorted(os.listdir(tree / "bin")) == sorted(f"nw-{tool}" for tool in TOOLS)
    assert all(page.startswith("nw-") for page in os.listdir(tree / "share/man/man1"))
    probe = shutil.copy(probes.threads(), tree.parent)
    homeless = {"env": {"HOME": "/nonexistent", "XDG_CACHE_HOME": ""}, "cwd": "/", **unprivileged()}
    do_their_main_jobs(f"{tree}/bin/nw-", two_cpus, probe, **homeless)
    links = {output(f"{tree}/bin/nw-pin", "printenv", "LD_PRELOAD", **homeless).strip() for _ in range(2)}
    (link,) = map(Path, links)
    assert link.resolve() == tree / "lib/libnumawise-pin.so" and link.parent.stat().st_mode & 0o77 == 0
    link.unlink()


def test_uninstalling_leaves_no_file(tmp_path):
    settings = (f"PREFIX={tmp_path}/a b", "PROGRAM_PREFIX=nw-")
    make("install", *settings)
    make("uninstall", *settings)
    assert [path for path in tmp_path.rglob("*") if not path.is_dir() or "numawise" in path.name] == []


def test_a_tilde_means_the_home_directory(tmp_path):
    command = ("make", "-C", ROOT, f"BUILD={os.path.relpath(BUILD, ROOT)}", "install", "PREFIX=~/a b")
    output(*command, env={"HOME": str(tmp_path)})
    assert (tmp_path / "a b/bin/topo").exists()


def test_cmake_finds_the_libraries(plain_tree, tmp_path):
    require("cmake")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.16)
        project(user C)
        find_package(numawise 0.1 REQUIRED)
        find_package(OpenMP REQUIRED)
        add_executable(moving {plain_tree}/share/numawise/examples/next_touch.c)
        target_link_libraries(moving numawise::numawise OpenMP::OpenMP_C)
        add_executable(marked {ROOT}/tests/programs/marked_likwid.c)
        target_compile_definitions(marked PRIVATE LIKWID_PERFMON _GNU_SOURCE)
        target_link_libraries(marked numawise::likwid OpenMP::OpenMP_C)
    """)
    output("cmake", "-S", tmp_path, "-B", tmp_path / "out", f"-DCMAKE_PREFIX_PATH={plain_tree}")
    output("cmake", "--build", tmp_path / "out")
    output(tmp_path / "out/moving")
    assert "Region " in output(plain_tree / "bin/perfctr", "-m", tmp_path / "out/marked")


def test_the_modulefile_finds_its_tree(plain_tree):
    require("modulecmd")
    modules = {"MODULEPATH": f"{plain_tree}/share/numawise/modulefiles"}
    found = output(
        "sh",
        "-c",
        'eval "$(modulecmd sh load numawise)"; command -v topo; pkg-config --libs numawise',
        env=modules,
    )
    assert found.startswith(f"{plain_tree}/bin/topo\n") and "-lnumawise" in found


@pytest.mark.parametrize(
    ("line", "choices"),
    [
        ("pin --ver", ["--verbose", "--verify", "--version"]),
        ("pin -c 0 --mem x taskse", ["taskset"]),
        ("pin -q true --ver", []),
        ("perfctr -g FLOPS_D", ["FLOPS_DP"]),
        ("bench mo", ["model"]),
        ("bench model --band", ["--bandwidth"]),
        ("bench -t ddo", ["ddot", "ddot_sp"]),
    ],
)
def test_bash_completion(plain_tree, line, choices):
    script = f"""source {plain_tree}/share/bash-completion/completions/{line.split()[0]}
        COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _numawise "${{COMP_WORDS[0]}}" "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
        echo "${{COMPREPLY[@]}}" """
    assert sorted(set(output("bash", "-c", script).split())) == choices


def test_zsh_completion(plain_tree):
    require("zsh")
    script = f"""zmodload zsh/zpty; zpty shell zsh -fi
        zpty -w shell 'fpath=({plain_tree}/share/zsh/site-functions $fpath); autoload compinit; compinit -uD'
        zpty -w shell $'bench mod\\t--bandw\\t\\C-aprint -r GOT:'
        zpty -w shell $'pin -c 0 --veri\\ttaskse\\t\\C-aprint -r GOT:'
        zpty -w shell exit; zpty -r shell"""
    said = output("zsh", "-fc", script, env={"TERM": "vt100"})
    assert "GOT:bench model --bandwidth" in said and "GOT:pin -c 0 --verify taskset" in said


def test_the_package_has_no_lintian_error_and_works(tmp_path, two_cpus):
    require("lintian", "dpkg-shlibdeps")
    if not (ROOT / ".git").exists() and "DEBEMAIL" not in os.environ:
        pytest.skip("outside a git checkout, a package needs DEBEMAIL")
    package = re.search(r"Built (.*\.deb)", make("deb"))[1]
    checked = run("lintian", "--allow-root", "--fail-on", "error", package, timeout=600)
    assert checked.returncode == 0, checked.stdout + checked.stderr
    output("dpkg-deb", "--extract", package, tmp_path)
    do_their_main_jobs(f"{tmp_path}/usr/bin/", two_cpus, probes.threads(), cwd="/")


def test_the_rpm_holds_every_file_and_works(tmp_path, two_cpus):
    """It packs what is built already, so the spec's unpacking and compiler flags play no part."""
    require("rpmbuild", "rpm2cpio", "cpio")
    build = f"BUILD={os.path.relpath(BUILD, ROOT)}"
    options = ("--nodeps", "--build-in-place", "--noprep", "--define", f"_topdir {tmp_path}")
    without_debug_package = ("--define", "debug_package %{nil}")
    spec = "packaging/rpm/numawise.spec"
    output(
        "rpmbuild",
        "-bb",
        *options,
        *without_debug_package,
        spec,
        env={"MAKEFLAGS": build},
        cwd=ROOT,
        timeout=900,
    )
    (package,) = tmp_path.glob("RPMS/*/*.rpm")
    needs = output("rpm", "-qp", "--requires", package)
    assert "libhwloc.so" in needs and "libdw.so" in needs
    output("sh", "-c", 'rpm2cpio "$0" | cpio -id', package, cwd=tmp_path)
    do_their_main_jobs(f"{tmp_path}/usr/bin/", two_cpus, probes.threads(), cwd="/")
    found = output(
        "pkg-config", "--libs", "numawise", env={"PKG_CONFIG_PATH": f"{tmp_path}/usr/share/pkgconfig"}
    )
    assert Path(re.search(r"-L(\S+)", found)[1], "libnumawise.so").exists()


@pytest.mark.parametrize("recipe", ["rpm/numawise.spec", "conda/recipe.yaml"])
def test_the_recipes_have_the_programs_version(recipe):
    version = re.search(r"version: +(\S+)", (ROOT / "packaging" / recipe).read_text(), re.IGNORECASE)[1]
    assert version in output("topo", "-v").split()
