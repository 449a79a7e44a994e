"""Every call that a released signature allowed must still mean the same. New parameters need defaults."""

import inspect
import pkgutil
from inspect import Parameter

import pytest

PACK = "ranks='A23456789TJQK'"
LOADING = "trust_pickle=False, timeout=30.0"
# `rules` was 'standard' by default. None differs from that only for an agent that was trained under others.
CONTEST = f"games=None, seed=0, rules=None, precision=None, workers=1, html=None, csv=None, {LOADING}"
RELEASED = {
    "crib_agents:load": f"spec, *, {LOADING}, network=None",
    "crib_agents:wrap": "policy, observation=None, *, name=None, sample=None, vec_normalize=None, "
    "stakes='win', model=None",
    "crib_agents:save": "agent, path, *, args=None, module=None, rules=None, steps=None",
    "crib_agents:train": "config='quick', out=None, *, seed=None, set=None, resume=False, "
    "trust_pickle=False, progress=True, callback=None",
    "crib_agents:sweep": "config, out=None, *, grid=None, variants=None, set=None, seeds=None, seconds=None, "
    "opponents=None, games=None, curve_games=None, equilibrium=None, workers=None, trust_pickle=False, "
    "progress=True, executor=None",
    "crib_agents:evaluate": f"agent, opponent='heuristic', *, {CONTEST}, sprt=False, margin=None, "
    "keep_pairs=False, record=None, scores=None, executor=None",
    "crib_agents:tournament": f"agents, *, {CONTEST}, checkpoints=None, anchor=None, markdown=None, "
    "latex=None, executor=None",
    "crib_agents:benchmark": "agent, *, exploit=False, fraction=1.0, seed=12_100_000, swaps=True, workers=1, "
    f"markdown=None, latex=None, {LOADING}, progress=None",
    "crib_agents:exploit": f"agent, *, precision=0.015, seed=0, {PACK}, progress=None",
    "crib_agents:equilibrium_loss": f"agent, deals=50_000, seed=0, *, {PACK}",
    "crib_agents:export": "agent, path, *, trust_pickle=False",
    "crib_agents:advise": "position, agent='champion', *, dealer=None, score=None, played=None, "
    "starter=None, discards=None, rules=None, against='strong', rank=None, trust_pickle=False",
    # `seat` was 0 by default, which mixed the players of a match. None differs from that only for those.
    "crib_agents:review": "games, agent='champion', *, seat=None, game=None, against='strong', rank='win', "
    "trust_pickle=False",
    "crib_agents.solver:solve": f"*, {PACK}, hands='kept'",
    "crib_agents.solver:exploitability": f"policy, *, {PACK}, hands='kept', outputs=None, sample=None, "
    "vec_normalize=None",
    "crib_agents.arena.match:play_match": "agent, opponent, *, games=10_000, seed=0, rules=None, "
    "keep_pairs=False",
    "crib_agents.arena.evaluation:TournamentResult.rows": "self, kind='ratings'",
    "crib_agents.sweeps.report:SweepResult.rows": "self, kind='settings'",
    "crib_env:Agent.predict": "self, observation, state=None, episode_start=None, deterministic=True, "
    "action_masks=None",
    "crib_env:Agent.probabilities": "self, observation",
    "crib_env:Game": "rules='standard', seed=None, *, first_dealer=None, scores=None",
    "crib_env:Game.deal": "self, hands=None, starter=None",
    "crib_env:Game.discard": "self, seat, cards, *, turn_starter=True",
    "crib_env:Game.play": "self, card",
    "crib_env:Game.move": "self, seat, cards",
    "crib_env:Game.ask": "self, agent, seat",
    "crib_env:GameRecord.of": "game, players=None",
    "crib_env:Rules": "target=121, three_for_last=False, game_points=(1, 2, 3)",
    "crib_env:SeatView.build": "hand, *, dealer, my_score=0, opp_score=0, rules='standard', discards=(), "
    "starter=None, played=(), pile=None, count=None, legal=None",
    "crib_env:count_hand": "cards, starter, *, crib=False",
    "crib_env.openspiel:to_agent": "player, game, name=None",
    "crib_env.openspiel:to_bot": "agent, game, seed=None",
    "crib_env.openspiel:to_policy": "agent, game",
    "crib_env:read_records": "path",
    "crib_env:write_records": "path, records",
}


def breaks(released, function):
    """The names of the parameters that would break a call written for the `released` signature."""
    old, new = inspect.signature(eval(f"lambda {released}: None")).parameters, inspect.signature(function)
    by_place = [name for name, p in new.parameters.items() if p.kind is Parameter.POSITIONAL_OR_KEYWORD]
    broken = []
    for place, (name, was) in enumerate(old.items()):
        now = new.parameters.get(name)
        if (
            now is None
            or (was.kind is Parameter.POSITIONAL_OR_KEYWORD and by_place[place : place + 1] != [name])
            or was.default not in (Parameter.empty, now.default)
        ):
            broken.append(name)
    for name, now in new.parameters.items():
        starred = now.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
        if name not in old and now.default is Parameter.empty and not starred:
            broken.append(name)
    return broken


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_call_still_fits(name):
    assert breaks(RELEASED[name], pkgutil.resolve_name(name)) == []


@pytest.mark.parametrize(
    ("function", "broken"),
    [
        (lambda a=0, b=1, d=3, c=2, **more: None, []),
        (lambda a, b=1: None, ["c"]),
        (lambda a, d=3, b=1, *, c=2: None, ["b"]),
        (lambda a, *, b=1, c=2: None, ["b"]),
        (lambda a, b=1, *, c=5: None, ["c"]),
        (lambda a, b=1, *, c=2, d: None, ["d"]),
    ],
)
def test_only_additions_pass(function, broken):
    assert breaks("a, b=1, *, c=2", function) == broken
