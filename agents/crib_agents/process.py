"""The process that a command lives in: its rank under torchrun, and the signals that stop it."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

POLL_SECONDS = 0.05
GRACE_SECONDS = 60  # to finish the update and save
STOPPING = threading.Event()  # set once a signal to any rank has stopped the run


def under_torchrun() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ


def world_size() -> int:
    """The number of ranks."""
    return int(os.environ.get("WORLD_SIZE", 1))


def is_first_rank() -> bool:
    return os.environ.get("RANK", "0") == "0"


def say(news: str) -> None:
    """Tell the user, once for all the ranks."""
    if is_first_rank():
        print(news, file=sys.stderr)


def end_with_torchrun() -> None:
    """torchrun starts each rank in a process group of its own, where it would outlive a killed launcher."""
    if under_torchrun():
        threading.Thread(target=_watch, args=(os.getppid(),), daemon=True).start()


def _watch(launcher: int) -> None:
    while os.getppid() == launcher:
        time.sleep(POLL_SECONDS)
    if not STOPPING.is_set():  # another rank may have noticed first, and now the signal would kill
        os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os._exit(128 + signal.SIGTERM)


@contextmanager
def caught_signals() -> Iterator[list[int]]:
    """Defer both signals. The list holds a 0, and then the number of each signal that has come.

    A second Ctrl-C raises at once. If the body fails, a deferred signal goes on to its usual handler.
    """
    caught = [0]

    def note(number: int, _: object) -> None:
        if number == signal.SIGINT and number in caught and not under_torchrun():
            raise KeyboardInterrupt  # under torchrun, one Ctrl-C arrives twice
        caught.append(int(number))

    try:
        with handling([signal.SIGINT, signal.SIGTERM], note):
            yield caught
    except Exception:
        if caught[-1]:
            signal.raise_signal(caught[-1])
        raise


@contextmanager
def handling(numbers: list[signal.Signals], handler: Callable[[int, object], None]) -> Iterator[None]:
    """Only the main thread can catch signals, and a handler that Python did not set could not be put back."""
    with ExitStack() as stack:
        for number in numbers:
            if threading.current_thread() is threading.main_thread() and signal.getsignal(number) is not None:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
