"""The figures in the pages on environments and records are true."""

import re
from pathlib import Path

import pytest
from playing import make

from crib_env import GameRecord

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    found = re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    assert found
    return found


def test_the_example_record_replays():
    assert GameRecord.from_line(blocks("game.md", "json")[0]).replay().scores == (10, 8)


@pytest.mark.parametrize("kind", ["features", "cards"])
def test_the_sizes_of_observations_are_as_stated(kind):
    (size,) = make(observation=kind).observation_space.shape
    assert f"`{kind}` ({size} numbers)" in (DOCS / "environment.md").read_text("utf-8")
