"""Does what pin's findings say, as a user would who has only their text.

It needs only the standard library, so that a guest can run it: remedies.py OPTIONS COMMAND [MENDED_COMMAND].
"""

import json
import os
import re
import shlex
import subprocess
import sys

MEMORY_OPTION = r"(?<!\S)(-i|-m|--mem \S+)(?!\S)"
OPTION = r"(-[iS]\b|--(?:main|worker|mem) [^\s,;]+)"


class Launch:
    """`pin OPTIONS COMMAND`. `mended` is the command after a remedy that only its author can apply."""

    def __init__(self, options, command, mended=None, **environment):
        self.options, self.command, self.mended, self.environment = options, command, mended, environment

    def verify(self, report_file, base_environment):
        command = ["pin", "-o", report_file, *self.options.split(), *self.command]
        environment = base_environment | self.environment
        subprocess.run(list(map(str, command)), env=environment, stdout=subprocess.DEVNULL, check=True)
        with open(report_file) as file:
            return json.load(file)

    def add(self, option):
        assert option not in self.options, f"{option} is in effect"
        self.options += f" {option}"

    def remove(self, pattern):
        self.options, count = re.subn(pattern, "", self.options)
        assert count, f"{pattern} is not in effect"

    def choose_cpus(self, expression):
        assert expression not in self.options.split(), f"-c {expression} is in effect"
        self.remove(r"-c \S+")
        self.add(f"-c {expression}")

    def set(self, name, value):
        assert self.environment.get(name) != value, f"{name}={value} is in effect"
        self.environment[name] = value

    def mend(self):
        assert self.mended, "the case has no mended command"
        self.command = self.mended

    def drop_wrapper(self):
        assert self.command[0] == "env"
        self.command = self.command[2:]

    def following(self, remedy):
        """A copy with all that the sentence asks for."""
        launch = Launch(self.options, self.command, self.mended, **self.environment)
        steps = {
            r"in place of the memory policy": lambda: launch.remove(MEMORY_OPTION),
            r"leave out (--helper [^\s,]+|-s)": lambda it: launch.remove(r"-s \S+" if it == "-s" else it),
            rf"(?:add|use) {OPTION}": launch.add,
            r"use -c (\S*\d)": launch.choose_cpus,
            r"(?:set|as with) ([A-Z_]+)=(\d+)": launch.set,
            r"put pin directly before the program": launch.drop_wrapper,
            r"switch off the program's own binding|touch its own data first": launch.mend,
        }
        asked = [(step, found) for pattern, step in steps.items() if (found := re.search(pattern, remedy))]
        assert asked, f"nothing can be done about: {remedy}"
        for step, found in asked:
            step(*found.groups())
        return launch


def alternatives(finding):
    """The remedies of a finding. Leaving pin out is one, but leaves nothing to verify."""
    remedies = finding["text"].split("; ", 1)[1].split(", or ")
    return [remedy for remedy in remedies if remedy != "run it without pin"]


def follow_all(launch, report_file, environment):
    """The launch's report, and {remedy: the report after that remedy alone}."""
    before = launch.verify(report_file, environment)
    remedies = sorted({remedy for finding in before["findings"] for remedy in alternatives(finding)})
    return before, {remedy: launch.following(remedy).verify(report_file, environment) for remedy in remedies}


if __name__ == "__main__":
    launch = Launch(sys.argv[1], *map(shlex.split, sys.argv[2:]))
    print(json.dumps(follow_all(launch, "report.json", dict(os.environ))))
