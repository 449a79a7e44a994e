import json
from pathlib import Path

from crib_env import read_records
from crib_env.cards import pretty

FIXTURE = Path(__file__).parents[1] / "fixtures" / "record-format-1.jsonl"


def test_json_gives_each_games_result(crib):
    assert json.loads(crib("replay", FIXTURE, "--json").out)["games"] == [
        {"scores": [10, 8], "winner": None, "game_points": 0},
        {"scores": [60, 121], "winner": 1, "game_points": 2},
        {"scores": [0, 3], "winner": None, "game_points": 0},
    ]


def test_text_names_the_players_and_lists_moves_on_request(crib):
    assert crib("replay", FIXTURE).out.splitlines()[1] == "Game 2: Ann 60, Ben 121; Ben wins 2 game points."
    lines = [" ".join(line.split()) for line in crib("replay", FIXTURE, "--moves").out.splitlines()]
    assert {"Ben heels J♥ +2 60-119", "Ben play Q♣ (15)", "Ben fifteen 5♠ Q♣ +2 60-121"} <= set(lines)


def test_the_moves_show_every_discard_beside_the_cards_kept(crib):
    lines = [" ".join(line.split()) for line in crib("replay", FIXTURE, "--moves").out.splitlines()]
    expected = [
        f"discard {pretty(thrown)}, keeping {pretty([card for card in hand if card not in thrown])}"
        for record in read_records(FIXTURE)
        for deal in record.replay().deals
        for hand, thrown in zip(deal.hands, deal.discards, strict=True)
        if thrown
    ]
    assert (
        sorted(line[line.index("discard") :] for line in lines if "discard" in line) == sorted(expected) != []
    )


def test_a_bad_file_exits_2_and_prints_no_partial_json(crib, tmp_path):
    path = tmp_path / "games.jsonl"
    assert crib("replay", path).status == crib("replay", tmp_path).status == 2
    path.write_text(FIXTURE.read_text().replace('"QC"]}', '"QS"]}'))
    status, out, err = crib("replay", path, "--json")
    assert (status, out) == (2, "") and "games.jsonl, line 2: Impossible record" in err
