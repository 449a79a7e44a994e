"""The executors that matches and sweeps run on. Both use only the `concurrent.futures.Executor` interface.

    with ProcessPool(4) as pool:
        results = [future.result() for future in in_order(pool, jobs, ahead=32)]

`ProcessPool` does what the standard `ProcessPoolExecutor` cannot:

- A worker that dies fails only its own job, and another takes its place.
- A worker interrupts its job when its input closes, so a run can save and a match can close its bots. The
  system closes that input however the parent ends, so no worker is left behind.
- Jobs may hold lambdas and classes from a notebook, and the caller's script is not run again.
"""

import gc
import io
import os
import pickle
import pkgutil
import queue
import signal
import subprocess
import sys
import threading
import time
import traceback
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

import cloudpickle

from crib_env.errors import CribError

T = TypeVar("T")
PATIENCE = 3  # seconds that an interrupted worker gets to finish, by default
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OPENBLAS", "OMP", "MKL")}
_PIPE_CLOSED = (EOFError, OSError, ValueError, pickle.UnpicklingError)


def executor_for(workers: int, patience: int = PATIENCE) -> Executor:
    """A pool of that many processes, or this process if `workers` is 1."""
    return InProcess() if workers == 1 else ProcessPool(workers, patience)


def in_order(executor: Executor, jobs: Iterable[Callable[[], T]], ahead: int) -> Iterator[Future[T]]:
    """Each job's future, with at most `ahead` submitted at a time, so that `jobs` may be endless."""
    waiting: deque[Future[T]] = deque()
    try:
        for job in jobs:
            waiting.append(executor.submit(job))
            while waiting and (waiting[0].done() or len(waiting) >= ahead):
                yield waiting.popleft()
        while waiting:
            yield waiting.popleft()
    finally:
        for future in waiting:
            future.cancel()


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


class InProcess(Executor):
    """Does each job as it is submitted."""

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future = Future[T]()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


class ProcessPool(ThreadPoolExecutor):
    """Up to `n` threads, each of which hands its jobs to a worker process of its own.

    `shutdown` always waits for the workers to end. With `cancel_futures`, it also interrupts the running
    jobs, and kills them after `patience` seconds.
    """

    def __init__(self, n: int, patience: int = PATIENCE) -> None:
        super().__init__(n)
        self._patience, self._lock, self._open = patience, threading.Lock(), True
        self._workers: dict[int, Worker] = {}  # by the id of the thread that feeds each

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return super().submit(self._delegate, for_a_worker(partial(fn, *args, **kwargs)))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        super().shutdown(not cancel_futures, cancel_futures=cancel_futures)
        with self._lock:
            self._open, workers = False, list(self._workers.values())
        end_workers(workers, self._patience)

    def _delegate(self, job: bytes) -> Any:
        thread = threading.get_ident()
        with self._lock:
            if thread in self._workers and self._workers[thread].process.poll() is not None:
                self._workers.pop(thread).kill()
            if self._open and thread not in self._workers:
                self._workers[thread] = Worker(self._patience)
            worker = self._workers[thread]
        return unpacked(worker.ask(job))


class Worker:
    """A process that does pickled jobs, one at a time. `path` comes before this process's own."""

    def __init__(self, patience: int, folder: str | None = None, path: Sequence[str] = ()) -> None:
        modules = os.pathsep.join(map(os.path.abspath, [*path, *sys.path]))
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(patience)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=folder,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": modules},
            start_new_session=True,  # Ctrl-C goes to the parent alone
        )

    def ask(self, job: bytes) -> bytes:
        """The answer, for `unpacked`."""
        try:
            pickle.dump(job, self.process.stdin)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except _PIPE_CLOSED:
            raise BrokenExecutor(f"A worker died with status {self.process.wait()}") from None

    def kill(self) -> None:
        with suppress(OSError), self.process:  # leaving it closes the pipes, and waits
            self.process.kill()


def end_workers(workers: Sequence[Worker], patience: int) -> None:
    """Interrupt their jobs, and kill any worker that is left after `patience` seconds."""
    try:
        for worker in workers:
            with suppress(OSError):
                worker.process.stdin.close()
        deadline = time.monotonic() + patience
        for worker in workers:
            with suppress(subprocess.TimeoutExpired):
                worker.process.wait(deadline - time.monotonic())
    finally:  # a second Ctrl-C does not wait
        for worker in workers:
            worker.kill()


def unpacked(answer: bytes) -> Any:
    """A job's result. Its warnings are issued here, and its exception is raised here."""
    result, error, warned = pickle.loads(answer)
    for message, category in warned:
        warnings.warn(message, category, stacklevel=1)
    if error is not None:
        raise error
    return result


def _serve(patience: int) -> None:
    # The jobs and the answers get descriptors of their own, out of reach of whatever a job reads or prints.
    asked, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    jobs: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

    def listen() -> None:
        with suppress(*_PIPE_CLOSED):
            while True:
                jobs.put(pickle.load(asked))
        for _ in range(patience):  # once a second, since a library may swallow an interrupt
            signal.raise_signal(signal.SIGTERM)
            jobs.put(None)
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Windows it shares the parent's console
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # it raises KeyboardInterrupt
    with suppress(KeyboardInterrupt, BrokenPipeError), answers:
        threading.Thread(target=listen, daemon=True).start()
        while (job := jobs.get()) is not None:
            pickle.dump(_answer(job), answers)
            answers.flush()
    signal.signal(signal.SIGTERM, lambda *_: None)  # the exit handlers close the agents undisturbed
    gc.freeze()  # collecting Numba's many objects would slow the exit


def _answer(job: bytes) -> bytes:
    """The job's result, its exception and its warnings."""
    result = failure = None
    with warnings.catch_warnings(record=True) as warned:
        try:
            result = _loaded(job)()
        except Exception as error:
            if not isinstance(error, CribError):
                error.add_note(f"In the worker:\n{traceback.format_exc()}")
            failure = error
    return cloudpickle.dumps((result, failure, [(str(w.message), w.category) for w in warned]))


def _loaded(job: bytes) -> Callable[[], Any]:
    try:
        return pickle.loads(job)
    except ImportError as error:
        raise CribError(
            f"A worker cannot import the code that it was sent ({error}). Install it there, "
            "or define the agent or network in your script or notebook, whose code is sent whole."
        ) from None


if __name__ == "__main__":
    _serve(int(sys.argv[1]))


# JOINED
# Working on an executor of the caller's: threads, processes or a cluster.
#
# The executor only chooses where a job runs. There the job is relayed to a worker process of ours, as in
# `ProcessPool`. So jobs on threads share no agent, random generator or thread count of torch's, a move's time
# limit holds, and a crash harms nothing of the caller's. Jobs and answers travel as bytes, which any executor
# can carry. A worker serves one call, and ends once it has been idle for a while.
LINGER = 5.0  # seconds for which an idle worker waits for another job


class Launch(NamedTuple):
    """How to start a worker for one call of `evaluate`, `tournament` or `sweep`."""

    id: str
    folder: str  # the caller's working directory
    path: list[str]  # where the caller's own modules are
    patience: int
    check: bytes  # the first job of each worker


class Relay(Executor):
    """Submits to `executor`. Each worker first runs `check`. `shutdown` leaves `executor` itself open."""

    def __init__(
        self, executor: Executor, check: Callable[[], None], path: list[str], patience: int = PATIENCE
    ) -> None:
        self._executor, self._waiting = executor, set[Future[Any]]()
        self._call = Launch(uuid.uuid4().hex, os.getcwd(), path, patience, for_a_worker(check))

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        job, ours = for_a_worker(partial(fn, *args, **kwargs)), Future[T]()
        try:
            theirs = self._executor.submit(_relay, self._call, job)
        except Exception as error:
            ours.set_exception(_explained(error))
            return ours
        self._waiting.add(ours)
        ours.add_done_callback(self._waiting.discard)
        ours.add_done_callback(lambda _: ours.cancelled() and theirs.cancel())
        theirs.add_done_callback(partial(_pass_on, ours))
        return ours

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Cancel the jobs that have not begun, and interrupt those on this process's threads."""
        for future in self._waiting.copy():
            future.cancel()
        here = [worker for worker, call in _WORKERS.copy().items() if call == (os.getpid(), self._call.id)]
        _retire(here, self._call.patience)


def check_executor(executor: object) -> None:
    if executor is not None and not isinstance(executor, Executor):
        raise CribError(
            f"executor must be a concurrent.futures.Executor, not {executor!r:.60}. "
            "For Dask, give client.get_executor()."
        )


def _pass_on(ours: Future[Any], theirs: Future[bytes]) -> None:
    if not ours.set_running_or_notify_cancel():
        return
    try:
        try:
            answer = theirs.result()
        except Exception as error:
            raise _explained(error) from error
        ours.set_result(unpacked(answer))
    except BaseException as error:  # Ctrl-C in a process of the executor's comes back as an exception too
        ours.set_exception(error)


def _explained(error: Exception) -> Exception:
    if isinstance(error, BrokenExecutor):
        return error
    hint = " Install cribbage-rl on every worker." * isinstance(error, ImportError)
    return CribError(f"The executor did not do its job ({error!r:.300}).{hint}")


# The rest runs in the executor. Its threads share these two dicts, and each step on them is atomic.
_WORKERS: dict[Worker, tuple[int, str]] = {}  # with the parent's id, which a fork changes, and the call's
_IDLE: dict[Worker, threading.Timer] = {}  # whoever removes a worker from here has it


def _relay(call: Launch, job: bytes) -> bytes:
    idle = _take_idle(call)
    worker = idle or Worker(call.patience, call.folder if os.path.isdir(call.folder) else None, call.path)
    _WORKERS[worker] = os.getpid(), call.id
    try:
        if idle is None and not _passed(answer := worker.ask(call.check)):
            _retire([worker], call.patience)
            return answer
        answer = worker.ask(job)
    except BaseException:
        _retire([worker], call.patience)
        raise
    timer = threading.Timer(LINGER, _expire, (worker, call.patience))
    timer.daemon = True  # when this process ends, so does the worker
    _IDLE[worker] = timer
    timer.start()
    return answer


def _passed(answer: bytes) -> bool:
    with suppress(Exception):
        unpacked(answer)
        return True
    return False


def _take_idle(call: Launch) -> Worker | None:
    for worker in _IDLE.copy():
        if _WORKERS.get(worker) == (os.getpid(), call.id) and (timer := _IDLE.pop(worker, None)):
            timer.cancel()
            return worker
    return None


def _expire(worker: Worker, patience: int) -> None:
    if _IDLE.pop(worker, None):
        _retire([worker], patience)


def _retire(workers: list[Worker], patience: int) -> None:
    end_workers([worker for worker in workers if _WORKERS.pop(worker, None)], patience)
