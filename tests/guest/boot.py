"""Runs many commands in one boot of an emulated machine, since a boot takes ten seconds."""

import json
import shlex
from dataclasses import dataclass

from support import BIN, ROOT, run, unavailable

AS_USER = "setpriv --reuid 65534 --regid 65534 --clear-groups"
GUEST_UNAVAILABLE = 123


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    def text(self, status=0):
        assert self.status == status, self.stdout + self.stderr
        return self.stdout

    def json(self, status=0):
        return json.loads(self.text(status))


def boot(directory, shape, commands, *, options=(), environment=None, tools=BIN):
    """Runs each shell command of {name: command} in turn, and returns {name: Outcome}."""
    settings = {"OMP_WAIT_POLICY": "passive"} | (environment or {})
    lines = [f"export PATH={shlex.quote(str(tools))}:$PATH"]
    lines += [f"export {name}={shlex.quote(str(value))}" for name, value in settings.items()]
    for name, command in commands.items():
        lines.append(f"(\n{command}\n) >{name}.out 2>{name}.err; echo $? >{name}.status")
    (directory / "script").write_text("\n".join(lines) + "\n")
    guest = [ROOT / "tests/rig/guest", "--shape", shape, "--timeout", "800", *options]
    booted = run(*guest, "--", "sh", "script", cwd=directory, timeout=900)
    if booted.returncode == GUEST_UNAVAILABLE:
        unavailable(booted.stderr.strip().splitlines()[-1])
    assert booted.returncode == 0, booted.stderr

    def outcome(name):
        status, stdout, stderr = (
            (directory / f"{name}.{part}").read_bytes().decode() for part in ("status", "out", "err")
        )
        return Outcome(int(status), stdout, stderr)

    return {name: outcome(name) for name in commands}


def verified(*arguments):
    """A command whose output is pin's report as JSON, and whose status is that of --strict."""
    words = " ".join(map(str, arguments))
    return (
        f"pin --verify --strict -o report.json {words} >/dev/null; status=$?; cat report.json; exit $status"
    )


def page_cache_filler(directory, mebibytes):
    """A file that the guest reads from the host and keeps in its page cache, as it would one from a disk."""
    path = directory / "filler"
    with path.open("wb") as file:
        file.truncate(mebibytes << 20)
    return path
