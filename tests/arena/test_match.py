import pickle
from collections import defaultdict

import numpy as np
import pytest

from crib_agents import load
from crib_agents.arena.match import play_block, play_match
from crib_agents.arena.result import SCORINGS, SIDES, Deals, MatchResult
from crib_env import Agent, CribError, GameRecord
from crib_env.rules import PRESETS, Rules

HEURISTIC, GREEDY, RANDOM = map(load, ("heuristic", "greedy", "random"))


def recorded(agent, opponent, rules, pairs):
    block = play_block(agent, opponent, Deals(rules, 3, 0, pairs), record=True)
    return MatchResult.of(block), [GameRecord.from_line(line) for line in block.records.splitlines()]


def test_the_games_of_a_pair_have_the_same_cards_and_swapped_players():
    _, records = recorded(HEURISTIC, RANDOM, Rules(), 10)
    assert len({record.seed for record in records}) == 10
    for one, other in zip(records[::2], records[1::2], strict=True):
        assert one.players == other.players[::-1] == ("heuristic", "random")
        assert one.first_dealer == other.first_dealer
        for a, b in zip(one.deals, other.deals, strict=False):
            assert (a.hands, a.starter) == (b.hands, b.starter)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.slow
def test_every_figure_agrees_with_the_replayed_records(preset):
    result, records = recorded(GREEDY, RANDOM if preset == "traditional" else HEURISTIC, PRESETS[preset], 15)
    found, points = defaultdict(list), defaultdict(list)
    for record in records:
        game, me = record.replay(), record.players.index("greedy")
        margin, won = game.scores[me] - game.scores[1 - me], game.winner == me
        found["first_dealer_win_rate" if game.first_dealer == me else "first_pone_win_rate"].append(won)
        for name, value in {
            "win_rate": won,
            "skunk_rate": margin > 30,
            "skunked_rate": margin < -30,
            "double_skunk_rate": margin > 60,
            "double_skunked_rate": margin < -60,
            "game_points": game.game_points * won,
            "opponent_game_points": game.game_points * (not won),
            "net_game_points": game.game_points * (1 if won else -1),
            "margin": margin,
        }.items():
            found[name].append(value)
        for event in (event for event in game.events if event.deal):
            if event.kind == "deal":
                roles = {event.seat: "dealer", 1 - event.seat: "pone"}
                who = {seat: ("agent" if seat == me else "opponent", role) for seat, role in roles.items()}
                for player in who.values():
                    points[*player, "pegging"].append(0)
            elif event.kind in ("hand", "crib"):
                points[*who[event.seat], event.kind].append(event.points)
            else:
                points[*who[event.seat], "pegging"][-1] += event.points
    assert {*found, "adjusted_win_rate"} == set(result.measures)
    for name, values in found.items():
        assert result.estimate(name).value == pytest.approx(np.mean(values)), name
    for place in ((side, *scoring) for side in SIDES for scoring in SCORINGS):
        assert result.points(*place).value == pytest.approx(np.mean(points[place])), place
    assert [margin for margin, n in result.margins.items() for _ in range(n)] == sorted(found["margin"])


def test_an_agent_splits_every_pair_with_itself_yet_the_interval_is_open():
    result = play_match(RANDOM, RANDOM, games=200)
    assert result.win_rate_ci[0] < result.win_rate == 0.5 < result.win_rate_ci[1]
    assert result.skunk_rate == result.skunked_rate > 0


def test_swapping_agent_and_opponent_gives_the_same_match():
    one, other = play_match(HEURISTIC, GREEDY, games=600), play_match(GREEDY, HEURISTIC, games=600)
    for name in ("win_rate", "adjusted_win_rate"):
        assert one.estimate(name).value == pytest.approx(1 - other.estimate(name).value)


def test_a_longer_match_begins_with_a_shorter_ones_games_and_another_seed_does_not():
    short, long, other = (
        play_match(HEURISTIC, GREEDY, games=games, seed=seed, keep_pairs=True).pair_wins.tolist()
        for games, seed in ((599, 0), (1200, 0), (600, 1))
    )
    assert short == long[:300] != other and long[:250] != long[250:500]


def test_a_result_does_not_grow_with_the_games():
    sizes = [len(pickle.dumps(play_match(RANDOM, RANDOM, games=games))) for games in (1000, 4000)]
    assert sizes[0] == sizes[1]


class Moody(Agent):
    """Plays by the score, and badly in some deals, so that the board values misjudge it."""

    def act(self, views, keys):
        badly = (views["my_score"] > views["opp_score"]) & (views["hand"][:, 0] % 2 == 0)
        return np.where(badly, RANDOM.act(views, keys), HEURISTIC.act(views, keys))


@pytest.mark.parametrize(
    ("agent", "rules"), [(RANDOM, "short"), (Moody(), {"target": 15}), (Moody(), {"target": 150})]
)
@pytest.mark.slow
def test_each_luck_term_has_mean_zero_whoever_plays(agent, rules):
    result = play_match(agent, HEURISTIC, games=6000, rules=rules, keep_pairs=True)
    luck = np.concatenate([block.luck for block in result.blocks])
    assert (abs(luck.mean(axis=0)) < 3.5 * luck.std(axis=0) / len(luck) ** 0.5).all()


def test_taking_out_luck_saves_games_and_costs_none_in_a_one_sided_match():
    close = play_match(HEURISTIC, GREEDY, games=6000)
    assert close.luck_gain > 1.6
    assert close.win_rate_ci[0] < close.estimate("adjusted_win_rate").value < close.win_rate_ci[1]
    assert play_match(HEURISTIC, RANDOM, games=4000).luck_gain > 0.95


def test_a_paired_test_finds_the_stronger_agent_and_needs_the_same_deals():
    strong, weak, elsewhere = (
        play_match(agent, GREEDY, games=1000, seed=seed, keep_pairs=True)
        for agent, seed in ((HEURISTIC, 0), (GREEDY, 0), (GREEDY, 1))
    )
    lead = strong.lead_over(weak)
    assert 0 < lead.low < strong.win_rate - weak.win_rate < lead.high
    assert strong.lead_over(strong).value == 0
    with pytest.raises(CribError, match="same games, seed, rules and scores"):
        strong.lead_over(elsewhere)
    with pytest.raises(CribError, match="keep_pairs"):
        strong.lead_over(play_match(GREEDY, GREEDY, games=2))


@pytest.mark.parametrize("options", [{"games": 0}, {"games": 1.5}, {"seed": -1}, {"rules": "muggins"}])
def test_bad_options_are_refused(options):
    with pytest.raises(CribError, match=next(iter(options))):
        play_match(GREEDY, GREEDY, **options)
