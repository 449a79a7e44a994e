import json

import numpy as np
import pytest

from crib_agents import evaluate
from crib_env import CribError, read_records


def test_the_scores_stay_with_the_players_and_the_report_agrees_with_the_records(crib, tmp_path):
    file = tmp_path / "games.jsonl"
    match = ["evaluate", "greedy", "random", "--games", "40", "--rules", "traditional", "--scores", "110:75"]
    (result,) = json.loads(crib(*match, "--json", "--record", file).out)["results"]
    margins, deals_first = [], []
    for record in read_records(file):
        game, me = record.replay(), record.players.index("greedy")
        assert (record.start_scores[me], record.start_scores[1 - me]) == (110, 75)
        margins.append(game.scores[me] - game.scores[1 - me])
        deals_first.append(record.first_dealer == me)
    assert np.reshape(deals_first, (20, 2)).sum(axis=1).tolist() == [1] * 20
    assert result["margin"] == pytest.approx(np.mean(margins))
    assert 0 < result["skunk_rate"] == np.mean(np.array(margins) > 30) < 1
    assert (result["start_score"], result["opponent_start_score"]) == (110, 75)
    assert "starts every game with 110 against 75" in " ".join(crib(*match).out.split())


def test_a_hand_that_no_game_lasted_to_count_is_shown_as_a_dash(crib):
    out = crib("evaluate", "greedy", "random", "--games", "2", "--scores", "120:120").out
    assert "dealer's crib - -" in " ".join(out.split())


def test_luck_still_has_mean_zero_and_taking_it_out_saves_games():
    result = evaluate("greedy", "heuristic", games=2000, scores=(100, 108), keep_pairs=True)
    luck = np.concatenate([block.luck for block in result.blocks])
    assert (abs(luck.mean(axis=0)) < 4 * luck.std(axis=0) / len(luck) ** 0.5).all()  # four standard errors
    assert result.win_rate_ci[1] < 0.5 and result.luck_gain > 1


def test_what_unequal_scores_make_meaningless_is_refused(crib):
    with pytest.raises(CribError, match="from 0 to 60"):
        evaluate("random", rules="short", scores=(61, 0))
    with pytest.raises(CribError, match="only from level scores"):
        evaluate("random", scores=(1, 0), sprt=True)
    one, other = (evaluate("random", games=2, scores=(120, n), keep_pairs=True) for n in (119, 120))
    with pytest.raises(CribError, match="same games, seed, rules and scores"):
        one.lead_over(other)
    status, _, err = crib("evaluate", "random", "--scores", "100-110*")
    assert status == 2 and "Leave the star out" in err
