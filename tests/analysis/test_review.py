import json

import pytest
from ui.sitting import example_game, new_match, play_game

from crib_agents import load
from crib_agents.analysis.review import review
from crib_env import Game, GameRecord, write_records


@pytest.fixture
def finished(games):
    match = new_match(games / "m.jsonl", opponent="heuristic")
    play_game(match)
    return match


def one_discard(theirs, starter, thrown):
    game = Game(first_dealer=1)
    game.deal(["5H 5C 5D JS 2C 9D", theirs], starter)
    game.discard(0, thrown)
    return review(GameRecord.of(game), 0, load("heuristic"))


def test_giving_two_fives_to_the_opponents_crib_is_a_blunder_whatever_was_hidden():
    [choice] = one_discard("AH 3H 4H 6H 7H 8H", "KD", "5H 5C").choices
    assert (choice.played, choice.agent, choice.best) == (("5C", "5H"), ("2C", "9D"), ("2C", "9D"))
    assert choice.cost > 0.15
    assert one_discard("TH TS QH QS KH KS", "5S", "5H 5C").choices == (choice,)


def test_a_record_that_stops_at_a_blunder_does_not_call_it_luck():
    blunder, best = (one_discard("AH 3H 4H 6H 7H 8H", "KD", cards).whole for cards in ("5H 5C", "2C 9D"))
    assert blunder.luck == pytest.approx(best.luck)


def test_the_best_move_costs_nothing():
    reviewed = one_discard("AH 3H 4H 6H 7H 8H", "KD", "2C 9D")
    assert (reviewed.choices[0].cost, reviewed.whole.skill, reviewed.mistakes) == (0, 0, [])


def test_every_real_choice_is_listed_the_worst_first(finished):
    choices = review(finished.record, 0, load("greedy")).choices
    real = [
        (cards, game.ask(load("greedy"), 0))
        for game, seat, cards in finished.record.decisions()
        if seat == 0 and len({card[0] for card in game.view(0).legal}) > 1
    ]
    assert sorted((choice.played, choice.agent) for choice in choices) == sorted(real)
    costs = [choice.cost for choice in choices]
    assert costs == sorted(costs, reverse=True)
    assert costs[0] > 0.01 > costs[-1] >= 0


def test_one_players_luck_and_mistakes_are_the_others_with_the_sign_turned(finished):
    mine, theirs = (review(finished.record, seat, load("greedy")) for seat in (0, 1))
    assert mine.whole.after == (finished.game.winner == 0)
    assert len(mine.deals) == len(finished.game.deals)
    assert mine.whole.skill == pytest.approx(-sum(choice.cost for choice in mine.choices))
    assert mine.whole.luck == pytest.approx(sum(deal.luck for deal in mine.deals))
    assert (mine.whole.luck, mine.whole.opponent) == pytest.approx((-theirs.whole.luck, -theirs.whole.skill))
    assert mine.whole.skill < theirs.whole.skill  # always the lowest cards, against the heuristic


def test_a_perfect_cut_is_luck_and_not_skill():
    def after_cutting(starter):
        game = Game(first_dealer=1)
        game.deal(["5H 5C 5D JS 2C 9D", "AH 3H 4C 6H 7D 8H"], starter)
        game.discard(0, "2C 9D")
        game.discard(1, "AH 3H")
        return review(GameRecord.of(game), 0, load("greedy")).whole

    perfect, plain = after_cutting("5S"), after_cutting("2D")
    assert perfect.skill == plain.skill
    assert perfect.luck > plain.luck + 0.1


def test_the_command_reviews_the_latest_game_within_80_columns(crib, finished):
    out = crib("review").out
    [game] = json.loads(crib("review", finished.file.path, "--json").out)["games"]
    assert game["scores"] == list(finished.game.scores)
    assert f"in {len(game['decisions'])} decisions" in out
    assert f"Luck: the cards were worth {game['luck']:+.1%}" in out
    assert "Agent is Champion" in out
    assert max(map(len, out.splitlines())) <= 80


def test_the_command_takes_any_game_and_seat_of_a_file_however_short(crib, tmp_path):
    path, dealt = tmp_path / "games.jsonl", Game()
    dealt.deal()
    games = [Game("traditional"), dealt, example_game(scores=(30, 90))]
    write_records(path, [GameRecord.of(game, ("\x1b[2Jann", "bot")) for game in games])
    out = crib("review", path).out
    assert out.count("unfinished") == 3
    assert "\x1b" not in out
    [game] = json.loads(crib("review", path, "--game", 3, "--seat", 1, "--json").out)["games"]
    assert game["before"] > 0.9
    assert ["JD", "QS"] in [decision["played"] for decision in game["decisions"]]
    assert "holds 3 games" in crib("review", path, "--game", 4).err


def test_with_no_record_to_review_the_command_says_so(crib, tmp_path):
    assert "no saved games" in crib("review").err
    assert "Cannot read" in crib("review", tmp_path / "lost.jsonl").err
