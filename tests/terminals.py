"""Programs on a real pseudo-terminal, whose screen pyte emulates."""

import contextlib
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time
import tty

from support import ENVIRONMENT, unavailable

# Not xterm, whose description has a code for repeating that pyte lacks.
TERM = "screen"


def set_size(terminal, columns, rows):
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))


def on_terminal(*command, columns=80, env=None):
    """The stdout of a command that must succeed."""
    screen, terminal = pty.openpty()
    tty.setraw(terminal)
    set_size(terminal, columns, 24)
    shown = b""
    words = [str(word) for word in command]
    with subprocess.Popen(
        words, stdout=terminal, stderr=subprocess.PIPE, env=ENVIRONMENT | (env or {})
    ) as process:
        os.close(terminal)
        with contextlib.suppress(OSError):  # Linux ends a terminal's output with EIO.
            while part := os.read(screen, 4096):
                shown += part
        os.close(screen)
        error = process.stderr.read()
    assert process.returncode == 0, error
    return shown.decode()


def emulator(columns, rows):
    """A screen, and a function that feeds bytes to it."""
    try:
        import pyte
    except ImportError:
        unavailable("pyte is not installed")
    screen = pyte.Screen(columns, rows)
    return screen, pyte.ByteStream(screen).feed


class Session:
    """A program with a controlling terminal of its own. Use it in a `with`."""

    def __init__(self, *command, columns=120, rows=40, env=None, **options):
        self.screen, self.feed = emulator(columns, rows)
        self.master, self.terminal = pty.openpty()
        set_size(self.terminal, columns, rows)
        self.modes, self.written = termios.tcgetattr(self.terminal), b""
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *map(str, command)],
            env=ENVIRONMENT | {"TERM": TERM} | (env or {}),
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.terminal),
            **options,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        for descriptor in (self.master, self.terminal):
            with contextlib.suppress(OSError):
                os.close(descriptor)

    def read(self, seconds=0.05):
        while select.select([self.master], [], [], seconds)[0]:
            part = os.read(self.master, 65536)
            self.written += part
            self.feed(part)

    def until(self, holds, seconds=60):
        """The text of the first screen of which this holds."""
        deadline = time.monotonic() + seconds
        while True:
            self.read()
            text = "\n".join(line.rstrip() for line in self.screen.display)
            if holds(text):
                return text
            assert time.monotonic() < deadline, text

    def type(self, keys):
        os.write(self.master, keys.encode())

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        set_size(self.terminal, columns, rows)

    def is_restored(self):
        """The modes, the cursor and the normal screen are back."""
        self.read()
        is_normal_screen = self.written.rfind(b"\x1b[?1049l") > self.written.rfind(b"\x1b[?1049h")
        return (
            is_normal_screen
            and not self.screen.cursor.hidden
            and termios.tcgetattr(self.terminal) == self.modes
        )
