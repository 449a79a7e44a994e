"""The global random generators, which a user's agent or network may draw from."""

import random
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

_ONE_AT_A_TIME = threading.RLock()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed `random`, NumPy and, if it is loaded, torch, for one thread at a time. Restore them afterwards."""
    with _ONE_AT_A_TIME:
        of_torch = _torch_generator()
        states = random.getstate(), np.random.get_state(legacy=False), of_torch and of_torch.get_state()
        try:
            random.seed(seed)
            np.random.seed(seed % 2**32)
            if of_torch:
                of_torch.manual_seed(seed)
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])
            if of_torch:
                of_torch.set_state(states[2])


def next_draws() -> tuple[float, float, bytes]:
    """Under one seed, these differ only if something has drawn from a generator."""
    of_torch = _torch_generator()
    return random.random(), np.random.random(), of_torch.get_state().numpy().tobytes() if of_torch else b""


def _torch_generator() -> Any:
    return getattr(sys.modules.get("torch"), "default_generator", None)
