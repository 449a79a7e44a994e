"""Ctrl-C and SIGTERM, so that a run can stop between updates."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# JOINED
# What torchrun tells a process, and stopping when torchrun does. It does not import torch.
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


def stop_with_launcher() -> None:
    """From now on, the end of torchrun counts as a SIGTERM.

    torchrun starts each rank in a process group of its own, where it would outlive a killed launcher.
    """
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

    A second Ctrl-C raises at once. If the body fails, a deferred signal goes on to its usual handler. Only
    the main thread can catch signals.
    """
    caught = [0]

    def note(number: int, _: object) -> None:
        if number == signal.SIGINT and number in caught and not under_torchrun():
            raise KeyboardInterrupt  # under torchrun, one Ctrl-C arrives twice
        caught.append(int(number))

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    # A handler that was not set from Python could not be put back.
    previous = {n: signal.signal(n, note) for n in numbers if signal.getsignal(n) is not None}
    failed = False
    try:
        yield caught
    except Exception:
        failed = True
        raise
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        if failed and caught[-1]:
            signal.raise_signal(caught[-1])
