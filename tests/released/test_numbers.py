"""Every number that `Cribbage-v0` and the first champion give is released. The fixture never changes."""

from pathlib import Path

import numpy as np
import pinned
import pytest

FIXTURE = Path(__file__).parents[1] / "fixtures" / "pinned-v0.npz"


@pytest.mark.parametrize("case", pinned.CASES)
def test_fixed_games_give_the_released_numbers(case):
    rounding = 1e-3 if case == "champion" else 2e-6  # matrix products and `exp` round differently by machine
    with np.load(FIXTURE) as released:
        for name, array in pinned.arrays(case).items():
            expected = released[f"{case}/{name}"]
            assert array.dtype == expected.dtype
            np.testing.assert_allclose(array, expected, rtol=0, atol=rounding, err_msg=name)
