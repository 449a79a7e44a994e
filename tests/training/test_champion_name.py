"""`champion` changes with a release, and a run must not."""

import json

import pytest
from runs import results, tiny, train

from crib_agents.policy import STRONGEST


@pytest.mark.parametrize("began_with", [None, STRONGEST])
def test_a_run_resumes_against_the_champion_that_it_began_with(tmp_path, began_with):
    """The first release named none in run.json."""
    lasting, changes = began_with or "champion-1", ("steps=256", "evaluation.rival_games=0")
    train(tiny(*changes, f"opponents={{{lasting}: 1}}"), tmp_path / "named")
    config, run = tiny(*changes, "opponents={Champion: 1}"), tmp_path / "run"
    train(config, run)
    about = json.loads((run / "run.json").read_text())
    assert about.pop("champion") == STRONGEST
    (run / "run.json").write_text(json.dumps(about | ({"champion": began_with} if began_with else {})))
    for path in [*run.rglob("*.safetensors"), *run.rglob("*.previous")]:
        path.unlink()
    train(config, run, resume=True)
    assert results(run) == results(tmp_path / "named")
