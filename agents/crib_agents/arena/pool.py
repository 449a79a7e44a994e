"""Doing the jobs of a match or a sweep in worker processes.

    with closing(Pool(workers=4)) as pool:
        results = [outcome() for outcome in pool.outcomes(jobs, ahead=32)]

An executor only chooses where a job starts: on threads of ours, or on the caller's threads, processes or
cluster. Each of its threads relays its jobs to a loky process of its own. So jobs share no agent, random
generator or setting of torch's, a move's time limit holds, and a worker that dies fails only its own job.
Jobs and answers travel as bytes, which any executor can carry.

A worker watches a pipe from its parent, and interrupts its job when that closes, so a run can save and a
match can close its bots. The system closes it however the parent ends, so no worker is left behind.
"""

import atexit
import gc
import io
import multiprocessing
import os
import pickle
import pkgutil
import re
import signal
import sys
import threading
import time
import traceback
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from multiprocessing.util import Finalize
from typing import Any, NamedTuple, TypeVar

import cloudpickle

from crib_agents.arena.surroundings import Probes, Surroundings, own_folders
from crib_agents.players.specs import MAX_WORKERS
from crib_env.envs.options import whole_option
from crib_env.errors import CribError

T = TypeVar("T")
SECONDS_TO_STOP = 3  # seconds that an interrupted job gets by default, and then its worker, to finish
LINGER = 5.0  # seconds for which a worker on the caller's executor waits for another job
_ENVIRONMENT = {f"{library}_NUM_THREADS": "1" for library in ("OPENBLAS", "OMP", "MKL")} | {
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",  # loky would take a newly loaded agent for a leak
    "PYTHONSAFEPATH": "1",  # a random.py in the working directory must not hide Python's own
}


class _Launch(NamedTuple):
    """How to start a worker for one pool."""

    id: str
    folder: str  # the caller's working directory
    path: list[str]  # where the caller's own modules are
    patience: int
    lingers: bool  # it ends when idle, since `Pool.close` may not reach it


class Pool:
    """Up to `workers` processes, or those of the caller's `executor`. One worker is this process itself."""

    def __init__(
        self, workers: int = 1, executor: Executor | None = None, patience: int = SECONDS_TO_STOP
    ) -> None:
        if not isinstance(executor, Executor | None):
            raise CribError(
                f"executor must be a concurrent.futures.Executor, not {executor!r:.60}. "
                "For Dask, give client.get_executor()."
            )
        self.workers, self.is_borrowed = whole_option("workers", workers, MAX_WORKERS), executor is not None
        self._executor = ThreadPoolExecutor(self.workers) if executor is None and workers > 1 else executor
        self._id, self._patience = uuid.uuid4().hex, patience
        self._waiting: deque[Future[bytes]] = deque()
        self._check: bytes | None = None

    def require(self, probes: Probes) -> None:
        """Have each worker first check that it sees what this process sees now."""
        self._check = for_a_worker(Surroundings(probes).check)

    def outcomes(self, jobs: Iterable[Callable[[], T]], ahead: int) -> Iterator[Callable[[], T]]:
        """For each job in order, a function that returns or raises as the job does.

        At most `ahead` are submitted at a time, so `jobs` may be endless, and the caller may stop early.
        A worker's death raises BrokenExecutor.
        """
        if self._executor is None:
            yield from jobs
            return
        self._cancel()
        launch = _Launch(self._id, os.getcwd(), own_folders(), self._patience, self.is_borrowed)
        futures = (_submit(self._executor, launch, self._check, for_a_worker(job)) for job in jobs)
        self._waiting.extend(islice(futures, ahead))
        while self._waiting:
            yield partial(_outcome, self._waiting[0])
            self._waiting.popleft()
            self._waiting.extend(islice(futures, 1))

    def close(self) -> None:
        """Cancel the jobs that have not begun, and end the workers of this process's threads."""
        _CLOSED.add(self._id)
        self._cancel()
        _retire([key for key in _WORKERS.copy() if key[0] == self._id], self._patience)
        if self._executor is not None and not self.is_borrowed:
            self._executor.shutdown(wait=False)

    def _cancel(self) -> None:
        while self._waiting:
            self._waiting.pop().cancel()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        """A kernel that a notebook's agent calls, such as `masks_of`, goes by name. Numba would copy it."""
        if type(obj).__module__ == "crib_env.jit":
            return pkgutil.resolve_name, (f"{obj.py_func.__module__}:{obj.py_func.__qualname__}",)
        return super().reducer_override(obj)


def for_a_worker(objects: Any) -> bytes:
    """A pickle that may hold lambdas, and classes from a notebook."""
    try:
        _Pickler(file := io.BytesIO()).dump(objects)
        return file.getvalue()
    except (pickle.PicklingError, TypeError, AttributeError, RuntimeError) as error:
        raise CribError(
            f"An agent cannot be copied to other processes ({error!s:.200}). "
            "Give its name, or use workers=1 and no executor."
        ) from None


def _submit(executor: Executor, launch: _Launch, check: bytes | None, job: bytes) -> Future[bytes]:
    try:
        return executor.submit(_relay, launch, check, job)
    except Exception as error:
        (failed := Future[bytes]()).set_exception(error)
        return failed


def _outcome(future: Future[bytes]) -> Any:
    """A job's result. Its warnings are issued here, and its exception is raised here."""
    try:
        result, failure, warned = pickle.loads(future.result())
    except BrokenExecutor:
        raise
    except Exception as error:
        hint = " Install cribbage-rl on every worker." * isinstance(error, ImportError)
        raise CribError(f"The executor did not do its job ({error!r:.300}).{hint}") from error
    for message, category in warned:
        warnings.warn(message, category, stacklevel=1)
    if failure is not None:
        raise failure
    return result


# This part runs in the executor. Its threads share the two collections, and each step on them is atomic.
_Key = tuple[str, int, int]  # the ids of a pool, a process and a thread
_WORKERS: dict[_Key, "_Worker"] = {}
_CLOSED: set[str] = set()  # the ids of pools


class _Worker:
    def __init__(self, key: _Key, launch: _Launch) -> None:
        import loky  # only a command with workers needs it

        multiprocessing.current_process().daemon = False  # as a daemon, Dask's process may start no other
        watched, self.lifeline = multiprocessing.Pipe(duplex=False)
        self.process = loky.ProcessPoolExecutor(
            1, initializer=_begin, initargs=(launch, watched), env=_ENVIRONMENT
        )
        # A process of a ProcessPoolExecutor waits for its children as it exits, before any atexit handler.
        Finalize(None, _retire, ([key], launch.patience), exitpriority=100)
        self.running: list[Future[bytes]] = []  # its latest job
        self.expiry: threading.Timer | None = None


def _relay(launch: _Launch, check: bytes | None, job: bytes) -> bytes:
    key = launch.id, os.getpid(), threading.get_ident()
    if (idle := _WORKERS.get(key)) and idle.expiry:
        idle.expiry.cancel()
        idle.expiry.join()  # it may be retiring the worker already
    worker = _WORKERS.get(key) or _WORKERS.setdefault(key, _Worker(key, launch))
    try:
        if launch.id in _CLOSED:  # too late for `Pool.close` to have seen this worker
            raise CancelledError
        worker.running = [worker.process.submit(_answer, check, job)]
        answer = worker.running[0].result()
    except BaseException as error:
        _retire([key], launch.patience)
        if status := re.search(r"exit codes.*\((-?\d+)\)", str(error)):
            raise BrokenExecutor(f"A worker died with status {status[1]}") from None
        raise
    if launch.lingers:
        worker.expiry = threading.Timer(LINGER, _retire, ([key], launch.patience))
        worker.expiry.daemon = True
        worker.expiry.start()
    return answer


def _retire(keys: list[_Key], patience: int) -> None:
    """Interrupt these workers' jobs, and kill any that is still running after `patience` seconds."""
    workers = [worker for key in keys if (worker := _WORKERS.pop(key, None))]
    try:
        for worker in workers:
            worker.lifeline.close()
        wait([job for worker in workers for job in worker.running], patience)
    finally:  # a second Ctrl-C does not wait
        for worker in workers:
            worker.process.shutdown(kill_workers=not all(job.done() for job in worker.running))


# The rest runs in a worker.
_IDLE = threading.Event()


def _begin(launch: _Launch, lifeline: Any) -> None:
    def interrupt(*_: object) -> None:
        if not _IDLE.is_set():
            raise KeyboardInterrupt

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        for _ in range(launch.patience):  # once a second, since a library may swallow an interrupt
            signal.raise_signal(signal.SIGTERM)
            if _IDLE.wait(1):
                break
        time.sleep(SECONDS_TO_STOP)  # a parent that is still alive ends this process in good order meanwhile
        os._exit(1)

    _IDLE.set()
    signal.signal(signal.SIGTERM, interrupt)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent alone
    if os.name == "posix":
        os.setsid()  # and so is the closing of its terminal
    threading.Thread(target=watch, daemon=True).start()
    os.dup2(2, 1)  # what a job prints stays out of the results
    del os.environ["PYTHONSAFEPATH"]  # a bot may import from its own folder
    sys.path[:0] = launch.path
    with suppress(OSError):
        os.chdir(launch.folder)
    atexit.register(gc.freeze)  # collecting Numba's many objects would slow the exit


def _answer(check: bytes | None, job: bytes) -> bytes:
    """The job's result, its exception and its warnings."""
    result, failure = None, None
    with warnings.catch_warnings(record=True) as warned:
        try:
            _IDLE.clear()
            if check:
                _run_once(check)
            result = _loaded(job)()
        except KeyboardInterrupt:
            raise BrokenExecutor("A worker was interrupted") from None
        except Exception as error:
            if not isinstance(error, CribError):
                error.add_note(f"In the worker:\n{traceback.format_exc()}")
            failure = error
        finally:
            _IDLE.set()
    return cloudpickle.dumps((result, failure, [(str(w.message), w.category) for w in warned]))


@cache
def _run_once(job: bytes) -> None:
    _loaded(job)()


def _loaded(job: bytes) -> Callable[[], Any]:
    try:
        return pickle.loads(job)
    except ImportError as error:
        raise CribError(
            f"A worker cannot import the code that it was sent ({error}). Install it there, "
            "or define the agent or network in your script or notebook, whose code is sent whole."
        ) from None
