"""A child process that exchanges lines of text with this one. It can neither block nor outlive its parent."""

import os
import selectors
import shutil
import subprocess
import time
import weakref
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

from crib_agents.players import printable
from crib_env.errors import CribError

_ERROR_TAIL = 2000  # bytes of standard error that are kept, to explain a failure
_GATHER = 0.001  # seconds to let several replies arrive before reading
_POLL = 0.25  # seconds between checks that a silent child is still running

# This shell leads the child's process group, and kills the whole group when its own input closes. The system
# closes that input however the parent ends, even by kill -9.
_GUARD = ("/bin/sh", "-c", "trap '' INT TERM HUP; read line; kill -s KILL 0")


class ChildError(Exception):
    """What the child did wrong, as a sentence that lacks only its subject."""


class Child:
    """A running program. Each line must come within `timeout` seconds, and hold at most `max_line` bytes."""

    @staticmethod
    def check(words: Sequence[str]) -> None:
        """Refuse a command that cannot start."""
        if os.name != "posix":
            raise CribError("cmd: agents need Linux or macOS. On Windows, use WSL or module:attribute.")
        if not words:
            raise CribError('Give a command after cmd:, as in "cmd:python my_bot.py".')
        if shutil.which(words[0]) is None:
            raise CribError(f"Cannot run {words[0]!r}: there is no such program, or it is not executable.")

    def __init__(self, words: Sequence[str], timeout: float, max_line: int) -> None:
        self._timeout, self._max_line = timeout, max_line
        guard = Popen(_GUARD, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, process_group=0)
        try:
            process: Any = Popen(
                words, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=PIPE, process_group=guard.pid
            )
        except (OSError, ValueError) as error:
            guard.communicate()
            raise ChildError(f"could not start: {error}.") from None
        self._process, self._selector = process, selectors.PollSelector()
        self._kill = weakref.finalize(self, _kill, guard, self._process, os.getpid())
        for pipe in (self._process.stdout, self._process.stderr):
            self._selector.register(pipe, selectors.EVENT_READ)
        os.set_blocking(self._process.stdin.fileno(), False)
        self._unsent = bytearray()
        self._lines: deque[bytes] = deque()
        self._partial = self._errors = b""
        self._since_line = 0  # bytes read since the last line that was not blank

    def send(self, data: bytes) -> None:
        """Write what the pipe takes now. The rest goes while we wait for lines."""
        self._unsent += data
        try:
            del self._unsent[: self._process.stdin.write(self._unsent) or 0]
        except BrokenPipeError:  # reading will find out why
            self._unsent.clear()
        waiting = self._process.stdin in self._selector.get_map()
        if self._unsent and not waiting:
            self._selector.register(self._process.stdin, selectors.EVENT_WRITE)
        elif waiting and not self._unsent:
            self._selector.unregister(self._process.stdin)

    def read_line(self, *, many: bool = False) -> bytes:
        """The next line that is not blank.

        If `many` are due, it pauses first so as to read several at once.
        """
        if many and not self._lines:
            time.sleep(_GATHER)
        waited = 0.0
        while not self._lines:
            if self._since_line > self._max_line:
                raise self._failure(f"flooded its output: over {self._max_line:,} bytes without a reply.")
            if waited > self._timeout:
                raise self._failure(
                    f"gave no reply within {self._timeout:g} seconds. "
                    "It must end each reply with a newline and flush it; if it is only slow, raise --timeout."
                )
            start, ended = time.monotonic(), self._process.poll() is not None
            heard = self._pump(0 if ended else _POLL)
            # The cap leaves out any time that this process spent suspended.
            waited += min(time.monotonic() - start, 2 * _POLL)
            if not self._lines and (self._output_closed() or (ended and not heard)):
                raise self._failure(self._how_it_ended())
        return self._lines.popleft()

    def expect_silence(self) -> None:
        """Fail if there is a line that nobody asked for."""
        self._pump(0)
        if self._lines:
            extra = self._lines[0].decode(errors="replace")
            raise self._failure(
                f"flooded its output: it wrote more lines than it was sent, such as {extra!r:.200}."
            )

    def stop(self, patience: float) -> None:
        """End its input, give it `patience` seconds to leave, then kill it and all that it started."""
        try:
            self._process.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(patience)
        finally:
            self._kill()

    def _pump(self, seconds: float) -> bool:
        """Read and write whatever the three pipes are ready for. Returns whether any output came."""
        heard = False
        for key, _ in self._selector.select(seconds):
            if key.fileobj is self._process.stdin:
                self.send(b"")
            elif not (data := os.read(key.fd, 65_536)):
                self._selector.unregister(key.fileobj)
            elif key.fileobj is self._process.stderr:
                self._errors = (self._errors + data)[-_ERROR_TAIL:]
            else:
                *lines, self._partial = (self._partial + data).split(b"\n")
                self._lines.extend(filter(bytes.strip, lines))
                self._since_line = len(self._partial) if self._lines else self._since_line + len(data)
                heard = True
        return heard

    def _output_closed(self) -> bool:
        return self._process.stdout not in self._selector.get_map()

    def _how_it_ended(self) -> str:
        try:
            status = self._process.wait(1)
        except subprocess.TimeoutExpired:
            return "closed its output before it replied."
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        return f"{how} before it replied."

    def _failure(self, what: str) -> ChildError:
        self._pump(0)
        lines = self._errors.decode(errors="replace").strip().splitlines()[-8:]
        tail = "".join(f"\n  | {printable(line)}" for line in lines)
        return ChildError(f"{what} Its standard error ended:{tail}" if tail else what)


def _kill(guard: Popen[bytes], process: Any, owner: int) -> None:
    if os.getpid() != owner:  # a forked copy must leave its parent's child alone
        return
    guard.communicate(b"\n")
    process.kill()  # in case it left the group
    with process:  # closes the pipes, and waits
        pass
