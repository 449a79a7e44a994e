"""What torchrun tells a process, and stopping when torchrun does. It does not import torch."""

import os
import signal
import threading
import time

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
