"""Every number that the environments and the numbered champions give is released.

A fixture changes only where a wrong result is corrected, and the changelog then says so.

`make test` runs this file twice: with bounds checks in the compiled code, and without them, as users run it.
"""

from pathlib import Path

import numpy as np
import pinned
import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"
# Matrix products and `exp` round differently by machine. A probability moves by at most half as much as the
# logits do, and the later champions' logits, which a low temperature magnifies, are held to 0.01.
ROUNDING = {"champion": 1e-3, "champion-1": 5e-4, "champion-2": 5e-3, "champion-3": 5e-3, "champion-4": 5e-3}


@pytest.fixture(scope="module")
def released():
    arrays = {}
    for path in FIXTURES.glob("pinned-v0*.npz"):
        with np.load(path) as file:
            arrays.update(file)
    return arrays


@pytest.mark.parametrize("case", pinned.CASES)
def test_fixed_games_give_the_released_numbers(case, released):
    for name, array in pinned.arrays(case).items():
        expected = released[f"{case}/{name}"]
        assert array.dtype == expected.dtype
        np.testing.assert_allclose(array, expected, rtol=0, atol=ROUNDING.get(case, 2e-6), err_msg=name)
