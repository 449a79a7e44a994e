"""Playing blocks on several cores. They come back in the order asked for, so the workers change no result.

The standard pools cannot stop a worker in mid-task and let it end its bots, nor say which task killed one.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import wait
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from crib_agents.arena.block import Block, Deals, play_block
from crib_agents.arena.roster import Roster
from crib_env.errors import CribError

QUEUED = 2  # jobs that a worker holds, so that it never waits for the next
AHEAD = 8  # jobs a worker that may be begun beyond the one awaited; this bounds memory
PATIENCE = 3.0  # seconds for a worker to close its agents


class Job(NamedTuple):
    agent: int  # places in the roster
    opponent: int
    deals: Deals
    record: bool = False

    def play(self, roster: Roster) -> Block:
        return play_block(roster[self.agent], roster[self.opponent], self.deals, record=self.record)


class Workers:
    """`n` processes, each started when there is work for it. With `n` of 1, this process plays."""

    def __init__(self, roster: Roster, n: int = 1) -> None:
        self.roster, self._n = roster, n
        self._workers: list[_Worker] = []
        self._sent = 0

    def play(self, jobs: Iterable[Job]) -> Iterator[Block]:
        """The block of each job. `jobs` may be endless, and the caller may stop at any point."""
        if self._n == 1:
            yield from (job.play(self.roster) for job in jobs)
            return
        unsent, awaited = iter(jobs), self._sent  # an earlier call's blocks have lower numbers
        done: dict[int, Block | CribError] = {}
        job = next(unsent, None)
        while job is not None or awaited < self._sent:
            while job is not None and self._sent < awaited + AHEAD * self._n and (worker := self._free()):
                worker.send(self._sent, job)
                self._sent, job = self._sent + 1, next(unsent, None)
            if awaited not in done:
                busy: dict[Any, _Worker] = {worker.pipe: worker for worker in self._workers if worker.jobs}
                done.update(busy[pipe].receive(self.roster) for pipe in wait(list(busy)))
                continue
            outcome, awaited = done.pop(awaited), awaited + 1
            if isinstance(outcome, CribError):
                raise outcome
            yield outcome

    def close(self) -> None:
        """End the workers and every agent."""
        workers, self._workers = self._workers, []
        for worker in workers:
            worker.process.terminate()
        for worker in workers:
            worker.process.join(PATIENCE)
            worker.process.kill()
            worker.process.join()
            worker.pipe.close()
        self.roster.close()

    def _free(self) -> "_Worker | None":
        if len(self._workers) < self._n and all(worker.jobs for worker in self._workers):
            with _without_ctrl_c():
                self._workers.append(_Worker(self.roster))
        worker = min(self._workers, key=lambda worker: len(worker.jobs))
        return worker if len(worker.jobs) < QUEUED else None


class _Worker:
    def __init__(self, roster: Roster) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(roster, theirs))
        self.process.start()
        theirs.close()
        self.jobs: deque[tuple[int, Job]] = deque()

    def send(self, number: int, job: Job) -> None:
        self.jobs.append((number, job))
        with suppress(OSError):  # `receive` will report that it died
            self.pipe.send(job)

    def receive(self, roster: Roster) -> tuple[int, Block | CribError]:
        number, job = self.jobs.popleft()
        try:
            return number, self.pipe.recv()
        except (EOFError, OSError):
            self.process.join(PATIENCE)
            names = " against ".join(roster.entrants[i].name for i in (job.agent, job.opponent))
            return number, CribError(
                f"A worker died with status {self.process.exitcode} while it played {names}. "
                "If memory ran out, use fewer --workers. Run an agent that crashes Python as a cmd: agent. "
                'A script that starts workers must do so under: if __name__ == "__main__".'
            )


@contextmanager
def _without_ctrl_c() -> Iterator[None]:
    """Processes started here never see Ctrl-C, even as they start up. Their parent ends them."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # starting it would lift the mask
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def _serve(roster: Roster, pipe: Any) -> None:
    def leave(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        try:
            roster.close()
            sys.stderr.flush()
        finally:
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, leave)
    os.dup2(2, 1)  # standard output belongs to the report
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with closing(roster), threadpool_limits(1), suppress(EOFError, ConnectionError):
        while True:
            job = pipe.recv()
            try:
                pipe.send(job.play(roster))
            except CribError as error:
                pipe.send(error)
            except MemoryError:
                pipe.send(CribError("A worker ran out of memory. Use fewer --workers."))


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
