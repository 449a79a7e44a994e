import json
from collections import Counter
from pathlib import Path

import pytest
from ui.sitting import as_told, example_game, new_match, play_game

from crib_agents import advise, load
from crib_agents.analysis.analyst import KINDS
from crib_agents.analysis.game_review import name_mistake
from crib_agents.analysis.position import read_position
from crib_agents.analysis.review import review
from crib_agents.ui.words import show
from crib_env import CribError, Game, GameRecord, read_records, write_records

ENTERED = Path(__file__).parents[1] / "fixtures" / "entered-format-1.jsonl"
HIDDEN = "AH 3H 4H 6H 7H 8H", "KD"

pytestmark = pytest.mark.usefixtures("few_samples")


@pytest.fixture
def finished(games):
    match = new_match(games / "m.jsonl", opponent="heuristic")
    play_game(match)
    return match


def review_game(record, seat, agent, **options):
    return review(record, agent, seat=seat, **options).games[0]


def one_discard(theirs, starter, thrown):
    game = Game(first_dealer=1)
    game.deal(["5H 5C 5D JS 2C 9D", theirs], starter)
    game.discard(0, thrown)
    return review_game(GameRecord.of(game), 0, load("heuristic"))


def test_giving_two_fives_to_the_opponents_crib_is_a_blunder_whatever_was_hidden():
    [choice] = one_discard(*HIDDEN, "5H 5C").choices
    assert (choice.played, choice.agent, choice.best) == (("5C", "5H"), ("2C", "9D"), ("2C", "9D"))
    assert choice.cost > 0.15
    assert one_discard("TH TS QH QS KH KS", "5S", "5H 5C").choices == (choice,)


def test_a_record_that_stops_at_a_blunder_does_not_call_it_luck():
    blunder, best = (one_discard(*HIDDEN, cards).whole for cards in ("5H 5C", "2C 9D"))
    assert blunder.luck == pytest.approx(best.luck)


@pytest.mark.parametrize("names", [None, ("you", "bot"), ("bot", "you")])
@pytest.mark.parametrize("cards_laid", range(4))
def test_a_review_of_an_open_deal_is_the_same_whatever_is_hidden(crib, tmp_path, names, cards_laid):
    you, path = names.index("you") if names else 0, tmp_path / "game.jsonl"

    def reviews(kept, thrown):
        game = Game(first_dealer=you)
        game.deal(["5H 5C 5D JS 2C 9D", f"4C 6D {kept} {thrown}"][:: 1 - 2 * you], "KD")
        game.discard(you, "2C 9D")
        game.discard(1 - you, thrown)
        for card in ("4C", "JS", "6D")[:cards_laid]:
            game.play(card)
        write_records(path, [GameRecord.of(game, names)])
        forms = [["--seat", seat, *form] for seat in (you, 1 - you) for form in (["--json"], [])]
        return [crib("review", path, "--agent", "greedy", *form).out for form in forms]

    sound = reviews("4H 5S", "QH KS")
    assert sound == reviews("AH QS", "4D 6S")
    mine, theirs = (json.loads(out)["games"][0]["decisions"] for out in sound[::2])
    assert ["2C", "9D"] in [decision["played"] for decision in mine] and theirs == []


@pytest.mark.parametrize("name", ["Ann\u00a0Lee", "Ann\u202fLee", "Ann\tLee", "Ann Le\u00ade"])
def test_a_name_with_an_unusual_space_is_found_as_spelled_or_as_shown(crib, tmp_path, name):
    write_records(path := tmp_path / "club.jsonl", [GameRecord.of(Game(), ("Bo", name))])
    for typed in (name, "Ann Lee"):
        assert "for Ann Lee" in crib("review", path, "--agent", "greedy", "--player", typed).out
    assert "Ann Lee 0" in crib("replay", path).out


def test_the_best_move_costs_nothing():
    reviewed = one_discard(*HIDDEN, "2C 9D")
    assert (reviewed.choices[0].cost, reviewed.whole.skill, reviewed.mistakes) == (0, 0, [])


@pytest.mark.slow
def test_every_real_choice_is_listed_the_worst_first(finished):
    choices = review_game(finished.record, 0, load("greedy")).choices
    real = [
        (cards, game.view(0).ask(load("greedy")))
        for game, seat, cards in finished.record.decisions()
        if seat == 0 and len({card[0] for card in game.view(0).legal}) > 1
    ]
    assert sorted((choice.played, choice.agent) for choice in choices) == sorted(real)
    costs = [choice.cost for choice in choices]
    assert costs == sorted(costs, reverse=True)
    assert costs[0] > 0.01 > costs[-1] >= 0


@pytest.mark.slow
def test_one_players_luck_and_mistakes_are_the_others_with_the_sign_turned(finished):
    mine, theirs = (review_game(finished.record, seat, load("greedy")) for seat in (0, 1))
    assert mine.whole.after == (finished.game.winner == 0)
    assert len(mine.deals) == len(finished.game.deals)
    assert mine.whole.skill == pytest.approx(-sum(choice.cost for choice in mine.choices))
    assert mine.whole.luck == pytest.approx(sum(deal.luck for deal in mine.deals))
    assert (mine.whole.luck, mine.whole.opponent) == pytest.approx(
        (-theirs.whole.luck, -theirs.whole.skill),
        abs=1e-7,  # the board values are float32
    )
    assert mine.whole.skill < theirs.whole.skill  # always the lowest cards, against the heuristic


@pytest.mark.slow
def test_by_game_points_a_lost_game_still_has_a_blunder_and_ends_at_what_it_was_worth(finished):
    game = Game("tournament", first_dealer=1, scores=(75, 112))
    game.deal(["5H 5C 5D JS 2C 9D", HIDDEN[0]], HIDDEN[1])
    game.discard(0, "5H 5C")
    [by_wins], [by_points] = (review_game(game, 0, "greedy", rank=rank).choices for rank in ("win", "points"))
    assert by_wins.mistake is None and by_points.win_chance < 0.001
    assert 0.3 < by_points.cost < 1  # a skunk costs one more
    mine, theirs = (review_game(finished.game, seat, "greedy", rank="points").whole for seat in (0, 1))
    assert mine.after == -theirs.after == finished.game.game_points * (-1) ** finished.game.winner
    assert mine.luck == pytest.approx(-theirs.luck, abs=0.01)


@pytest.mark.parametrize("against", ["strong", "ordinary"])
@pytest.mark.slow
def test_each_decision_has_the_best_move_and_the_figures_of_its_advice(finished, against):
    choices = review_game(finished.game, 0, "greedy", against=against).choices
    for choice in choices:
        advice = advise(choice.position, "greedy", against=against, rank="win")
        played = advice_on(advice, choice.played)
        assert advice_on(advice, choice.best) is advice.best
        assert (choice.win_chance, choice.win_chance_ci) == played.figure("win")
        if choice.cost:
            assert choice.cost == pytest.approx(advice.best.win_chance - played.win_chance, abs=2e-6)
            assert not played.equal and choice.cost_ci[0] > 0
            for kind in KINDS:
                there = advise(choice.position, "greedy", against=kind, rank="win")
                assert advice_on(there, choice.played).win_chance < max(o.win_chance for o in there.options)
    assert {bool(choice.cost) for choice in choices} == {True, False}


def advice_on(advice, move):
    """In the play, one option stands for all the cards of a rank."""
    return next(
        o for o in advice.options if o.cards == move or (len(move) == 1 and o.cards[0][0] == move[0][0])
    )


@pytest.mark.parametrize("against", ["strong", "ordinary"])
def test_a_move_that_suits_one_kind_of_opponent_is_no_mistake(against):
    """Only a strong player declines to make fifteen from a five here."""
    for card in "5C", "6D":
        game = Game(first_dealer=1, scores=(113, 117))
        game.deal(["JH 5C 6D 7S KD AS", "2H 3C 8H 9S KC KH"], "QC")
        game.discard(0, "KD AS")
        game.discard(1, "KC KH")
        game.play(card)
        choices = review_game(game, 0, "greedy", against=against, samples=512).choices
        assert [choice.cost for choice in choices if choice.played == (card,)] == [0]


@pytest.mark.parametrize(
    ("scores", "options"), [((108, 112), []), ((0, 0), ["--samples", 64]), ((0, 0), ["--against", "greedy"])]
)
def test_a_mistake_shows_its_interval(crib, tmp_path, scores, options):
    game, path = Game(first_dealer=1, scores=scores), tmp_path / "game.jsonl"
    game.deal(["5H 5C 5D JS 2C 9D", HIDDEN[0]], HIDDEN[1])
    game.discard(0, "5H 5C")
    write_records(path, [GameRecord.of(game)])
    [decision] = json.loads(crib("review", path, *options, "--json").out)["games"][0]["decisions"]
    low, high = decision["cost_ci"]
    assert 0 < low < decision["cost"] and (decision["cost"] < high or decision["cost"] == high == 1)
    out = crib("review", path, *options).out
    assert (
        out.count(show("win", decision["cost"], decision["cost_ci"])) == 2
        and max(map(len, out.splitlines())) <= 80
    )


def test_a_perfect_cut_is_luck_and_not_skill():
    def after_cutting(starter):
        game = Game(first_dealer=1)
        game.deal(["5H 5C 5D JS 2C 9D", "AH 3H 4C 6H 7D 8H"], starter)
        game.discard(0, "2C 9D")
        game.discard(1, "AH 3H")
        return review_game(GameRecord.of(game), 0, load("greedy")).whole

    perfect, plain = after_cutting("5S"), after_cutting("2D")
    assert perfect.skill == plain.skill
    assert perfect.luck > plain.luck + 0.1


def test_the_command_reviews_the_latest_game_within_80_columns(crib, finished):
    new_match(finished.file.path.with_name("unplayed.jsonl")).save()
    out = crib("review").out
    [game] = json.loads(crib("review", finished.file.path, "--json").out)["games"]
    assert game["scores"] == list(finished.game.scores)
    assert f"in {len(game['decisions'])} decisions" in " ".join(out.split())
    assert f"Luck: {game['luck'] / len(game['deals']):+.1%} for you in an average deal" in out
    assert f"Your play: {-game['skill'] / len(game['decisions']):.1%} of chance" in out
    assert "Agent is Champion" in " ".join(out.split())
    assert max(map(len, out.splitlines())) <= 80


def test_the_command_takes_any_game_and_seat_of_a_file_however_short(crib, tmp_path):
    path, dealt = tmp_path / "games.jsonl", Game()
    dealt.deal()
    games = [Game("traditional"), dealt, example_game(scores=(30, 90))]
    write_records(path, [GameRecord.of(game, ("\x1b[2Jann", "bot")) for game in games])
    out = crib("review", path).out
    assert out.count("Unfinished") == 3
    assert "\x1b" not in out
    [game] = json.loads(crib("review", path, "--game", 3, "--seat", 1, "--json").out)["games"]
    assert game["before"] > 0.9
    assert ["JD", "QS"] in [decision["played"] for decision in game["decisions"]]
    assert "holds 3 games" in crib("review", path, "--game", 4).err


def test_with_no_record_to_review_the_command_says_so(crib, tmp_path):
    assert "no saved games" in crib("review").err
    assert "Cannot read" in crib("review", tmp_path / "lost.jsonl").err


def test_an_entered_game_is_charged_as_the_same_game_played_here_is(finished):
    *_, (entry, _) = as_told(finished.game, " ".join)
    played, entered = (review(game, "greedy").games[0] for game in (finished.record, entry.game))
    assert [(c.position, c.cost) for c in entered.choices] == [(c.position, c.cost) for c in played.choices]
    assert [deal.before for deal in entered.deals] == [deal.before for deal in played.deals]


@pytest.mark.slow
def test_a_game_entered_by_ranks_is_reviewed_by_ranks_whatever_it_lacks(crib):
    [game] = json.loads(crib("review", ENTERED, "--game", 1, "--json").out)["games"]
    by_deal = [[d for d in game["decisions"] if d["deal"] == n] for n in (1, 2, 3)]
    assert [len(decisions) for decisions in by_deal] == [4, 1, 3]  # the second has no play
    names = {card for d in by_deal[0] + by_deal[2] for key in ("hand", "agent", "best") for card in d[key]}
    assert names <= set("A235789KX")
    assert [118, 112] in [d["scores"] for d in by_deal[2]]  # two for his heels, and fifteen-two
    assert game["after"] == 0


def test_one_game_of_a_file_is_reviewed_without_replaying_those_before_it(crib, tmp_path):
    path, line = tmp_path / "games.jsonl", GameRecord.of(example_game()).to_line()
    path.write_text(f"{line.replace('4C', 'KD')}\n{line}\n")
    assert [crib("review", path, *args).status for args in ([], ["--game", 2])] == [2, 0]


def test_a_folder_ends_with_totals_that_add_up_a_trend_and_the_mistake_that_recurs(crib, tmp_path):
    throws = ["5H 5C", "5H JS", "5H 2C", "JS 9D", "2C 9D", "2C 9D"]
    for day, thrown in reversed(list(enumerate(throws, 1))):  # the names give the order
        write_records(tmp_path / f"2026-01-0{day}.jsonl", [one_discard(*HIDDEN, thrown).record])
    write_records(tmp_path / "2026-01-07.jsonl", [GameRecord.of(Game())])
    (tmp_path / "list.json").write_text("eggs")
    found = json.loads(crib("review", tmp_path, "--json").out)
    totals, costs = found["totals"], [-game["skill"] for game in found["games"]]
    assert (totals["games"], totals["direction"], len(found["skipped"])) == (6, "falling", 1)
    assert [part["cost_a_game"] for part in totals["parts"]] == pytest.approx([0, sum(costs) / 6, 0, 0])
    assert totals["trend"][0]["cost_a_game"] == pytest.approx(sum(costs[:2]) / 2)
    [kind] = totals["recurring"]
    assert (kind["name"], kind["mistakes"]) == ("Keeping a weaker hand", 4)
    out = crib("review", tmp_path).out
    assert "Keeping a weaker hand: 4 times" in out
    assert "list.json" in "".join(out.split())
    assert max(map(len, out.splitlines())) <= 80
    assert "within one file" in crib("review", tmp_path, "--game", 1).err


def test_a_folder_keeps_the_games_after_a_bad_record_and_says_what_it_left_out(tmp_path):
    line = GameRecord.of(example_game()).to_line()
    lines = [line, line[:90], line, "eggs", line.replace("4C", "KD"), line]
    (tmp_path / "2026-01-01.jsonl").write_text("\n".join(lines))
    (tmp_path / "2026-01-02.json").write_text(f"[{line}, eggs, {line}]")
    found = review(tmp_path, "greedy")
    assert [game.number for game in found.games] == [1, 3, 6, 1]
    assert "line 2: " in found.skipped[0] and "3 records are left out, at lines 2, 4, 5." in found.skipped[0]
    assert "Nothing after game 1 could be read." in found.skipped[1]


@pytest.mark.slow
def test_the_record_of_a_match_is_reviewed_for_one_player_whatever_the_seat(crib, tmp_path):
    path = tmp_path / "match.jsonl"
    crib("evaluate", "random", "heuristic", "--games", 6, "--rules", "target=25", "--record", path)
    wins = Counter(record.players[record.replay().winner] for record in read_records(path))
    assert wins["random"] != wins["heuristic"]

    def reviewed(*options):
        status, out, err = crib("review", path, "--agent", "greedy", "--json", *options)
        assert status == 0
        return json.loads(out), err

    for options, name in ([], "random"), (["--player", "Heuristic"], "heuristic"):
        found, err = reviewed(*options)
        assert (found["player"], found["seat"], found["totals"]["won"]) == (name, None, wins[name])
        assert Counter(game["seat"] for game in found["games"]) == {0: 3, 1: 3}
        assert ("Warning: " in err and "follows random" in err) == (not options)
    totals, _ = reviewed("--player", "heuristic", "--totals")
    assert totals == {key: value for key, value in found.items() if key != "games"}
    found, err = reviewed("--seat", 1)
    assert (found["player"], found["seat"]) == (None, 1) and "mixes them" in err
    assert "Give either" in crib("review", path, "--seat", 0, "--player", "random").err

    out = crib("review", path, "--agent", "greedy", "--player", "random", "--totals").out
    assert "Totals, for Random" in out and f"{wins['random']} won" in out and "Your decisions" not in out
    assert "Did you mean 'random'?" in crib("review", path, "--player", "randon").err


def test_your_own_games_are_the_ones_followed_and_records_without_names_have_no_player():
    games = [GameRecord.of(Game(), names) for names in (("Ann", "Bo"), ("you", "Ann"), ("Bo", "you"))]
    with pytest.warns(UserWarning, match="follows you|Only 2 of the 3"):
        found = review(games, "greedy")
    assert [(game.number, game.seat) for game in found.games] == [(2, 0), (3, 1)]
    with pytest.warns(UserWarning, match="mixes them"):
        assert review(games, "greedy", seat=0).player is None
    with pytest.raises(CribError, match="name no players"):
        review(Game(), "greedy", player="you")


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("Tuesday club, table 4", "Tuesday club, table 4"),
        ("Ann / Bo, 3/4 final", "Ann / Bo, 3/4 final"),
        ("runs/long-name/best.safetensors", "best"),
    ],
)
def test_only_an_agents_path_is_shortened(crib, tmp_path, name, shown):
    write_records(tmp_path / "club.jsonl", [GameRecord.of(Game(), ("you", name))])
    for path in tmp_path, tmp_path / "club.jsonl":
        out = crib("review", path, "--agent", "greedy").out
        assert f"against {shown}" in out and max(map(len, out.splitlines())) <= 80


@pytest.mark.slow
def test_totals_part_a_whole_game_by_role_and_call_no_trend_in_games_alike(finished):
    reviewed = review([finished.game] * 6, "greedy")
    totals, [game, *_] = reviewed.totals, reviewed.games
    dealt = [c.cost for c in game.choices if c.kind == "play" and c.position.dealer]
    assert (totals.parts[2].name, totals.parts[2].cost_a_game) == (
        "Pegging as dealer",
        pytest.approx(sum(dealt)),
    )
    assert sum(part.cost_a_game for part in totals.parts) == pytest.approx(-game.whole.skill)
    assert (totals.direction, totals.won + totals.lost) == ("unclear", 6)
    assert repr(reviewed).startswith("<Review of 6 games: ")
    with pytest.raises(CribError, match="Expected a path"):
        review([3], "greedy")


@pytest.mark.parametrize(
    ("hand", "setting", "played", "best", "cause", "kind"),
    [
        ("2 3 7 8 Q K", {"dealer": False}, "7 8", "2 K", "crib", "Throwing a fifteen to their crib"),
        ("2 3 7 8 Q K", {"dealer": True}, "2 K", "7 8", "hand", "Keeping a weaker hand"),
        ("2 3 7 8 Q K", {"dealer": True}, "2 K", "7 8", "crib", "Starving your own crib"),
        ("2 3 7 8 Q K", {"score": "118*-119"}, "2 3", "Q K", "pegging out", "wrong cards to peg out"),
        ("4 5 9 K", {"dealer": False, "played": ""}, "5", "4", "their pegging", "Leading a five"),
        ("4 5 J K", {"dealer": False, "played": ""}, "J", "K", "their pegging", "the wrong ten-card"),
        ("4 5 9 K", {"dealer": False, "played": ""}, "4", "9", "their pegging", "Leading a low card"),
        ("4 5 9 K", {"dealer": False, "played": ""}, "5", "4", "pegging", "your own later pegging"),
        ("4 5 9 K", {"dealer": True, "played": "Q"}, "9", "5", "pegging", "Passing up points"),
        ("4 6 9 K", {"dealer": True, "played": "4"}, "4", "K", "their pegging", "Taking points"),
        ("A 6 9 K", {"dealer": True, "played": "4"}, "A", "K", "their pegging", "at 5 or 21"),
        ("A 6 9 K", {"dealer": True, "played": "4"}, "6", "K", "their pegging", "a run"),
        ("A 6 9 K", {"dealer": True, "played": "4"}, "6", "K", "their pegging out", "Letting them peg out"),
    ],
)
def test_a_mistake_is_named_by_its_cause_and_what_sets_it_apart(hand, setting, played, best, cause, kind):
    position = read_position(hand, **setting)
    assert kind in name_mistake(position, tuple(played.split()), tuple(best.split()), cause)


def test_a_mistake_is_named_for_its_greater_cause():
    """Touching cards give their crib about two more, but the hand loses four."""
    game = Game(first_dealer=1)
    game.deal(["AC 3D 6S 7C 7D KH", "2H 4H 8H 9S TC QC"], "5S")
    game.discard(0, "6S 7C")
    assert review_game(game, 0, "greedy", samples=512).choices[0].mistake == "Keeping a weaker hand"
