import contextlib
import json
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playing import finished, random_steps

from crib_env import CribError, Game, GameRecord, read_records, write_records
from crib_env.cards import DECK
from crib_env.files import read_text
from crib_env.record import MAX_RECORD_CHARS, read_any, result_of

FIXTURE = Path(__file__).parents[1] / "fixtures" / "record-format-1.jsonl"
LINE = FIXTURE.read_text().splitlines()[0]


def changed(deal=None, **changes):
    data = json.loads(LINE) | changes
    if deal:
        data["deals"][0] |= deal
    return json.dumps(data)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "games.jsonl"


def test_format_1_stays_readable():
    games = [record.replay() for record in read_records(FIXTURE)]
    results = [(game.scores, game.winner, game.game_points) for game in games]
    assert results == [((10, 8), None, 0), ((60, 121), 1, 2), ((0, 3), None, 0)]


def test_records_come_back_as_written(path):
    games = [finished(Game("traditional", 2**63 - 1)), finished(Game({"target": 50}, 1, scores=(7, 9)))]
    records = [GameRecord.of(game, ["Zoë", "b"]) for game in games]
    write_records(path, records)
    assert list(read_records(path)) == records
    assert [record.replay().events for record in records] == [game.events for game in games]


def test_a_game_resumes_from_its_record_at_any_point():
    rules = {"target": 31, "three_for_last": True}
    for game in random_steps(Game(rules, seed=3), seed=0):
        resumed = GameRecord.from_line(GameRecord.of(game).to_line()).replay()
        assert (resumed.events, resumed.cut) == (game.events, game.cut)
        assert finished(resumed).events == finished(game.copy()).events


@pytest.mark.parametrize(
    ("deal", "phase", "scores"),
    [
        ({"discards": [None, None], "starter": "JC", "plays": []}, "discard", (0, 0)),
        ({"discards": [None, ["JD", "QS"]], "starter": "JC", "plays": None}, "discard", (0, 0)),
        ({"starter": None, "plays": []}, "cut", (0, 0)),
        ({"starter": "JC", "plays": []}, "play", (2, 0)),
        ({"plays": ["8H", "KD", "7H", "5H"]}, "play", (1, 0)),  # the go needs no further card
    ],
)
def test_a_record_may_stop_anywhere(deal, phase, scores):
    game = GameRecord.from_line(changed(deal)).replay()
    assert (game.phase, game.scores) == (phase, scores)


@pytest.mark.parametrize(
    "data",
    [
        *(f"{LINE}\r\n".encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        f"\n \r{LINE}\n\n".encode(),
        LINE.lower().encode(),
        LINE.upper().encode(),
        LINE.replace('H"', '♥"').replace('"4C"', '"c4"').encode(),
        LINE.replace('"format": 1', '"format": 1.0').replace("[0, 0]", '["0", 0e0]').encode(),
        changed(rules={"Target": "1_21", "three-for-last": "FALSE"}).encode(),
        changed(rules={"target": 1.21e2}).encode(),
        changed({"plays": "4C KD 3C 5H 8H 2D 7H 5C"}).encode(),
        json.dumps(json.loads(LINE), indent=2).encode(),
        f"\n [{LINE},]".encode("utf-16"),
        json.dumps([json.loads(LINE)], indent=2).encode(),
    ],
    ids=lambda data: str(len(data)),
)
def test_files_as_people_write_them(path, data):
    path.write_bytes(data)
    assert list(read_records(path)) == [GameRecord.from_line(LINE)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (changed(format=2, extra=1), "format 2, newer than format 1"),
        (changed(format=True), "format must be 1"),
        (LINE.replace("start_scores", "start_score"), "Did you mean 'start_scores'"),
        (LINE.replace("plays", "play"), "Deal 1: Unknown key 'play'. Did you mean 'plays'"),
        (LINE.replace('"rules"', '"RULES": "short", "rules"'), "Duplicate key 'rules'"),
        (changed(rules="tornament"), "rules: .*Did you mean 'tournament'"),
        (changed(**{"\ud800": 1}), "Unknown key"),
        (changed({"hands": ["AS", "2S"]}), "Deal 1: hands.0: Expected 6 cards"),
        (changed(first_dealer=None), "'first_dealer' is missing"),
        (changed(first_dealer=0.5), "first_dealer must be 0 or 1"),
        (changed(start_scores=[121, 0]), "start scores must be"),
        (changed(seed=1e300), "seed must be"),
        (changed(players=["one"]), "players must be two names"),
        (changed(first_dealer=1), "Impossible record, deal 1, plays, 4C with seat 0 on turn"),
        (changed({"starter": "AS"}), "Impossible record, deal 1: AS appears twice"),
        (changed({"discards": [["AS", "3C"], None]}), "discards of seat 0: Cannot discard 3C"),
        (changed({"plays": ["8H", "KD", "7H", "5H", "3C", "9S"]}), "Cannot play 9S"),
        (changed({"starter": None}), "starter has not been turned"),
        (changed({"starter": "JC"}, start_scores=[120, 0]), "the game is over"),
        (changed(deals=[{"hands": json.loads(LINE)["deals"][0]["hands"]}] * 2), "Deal 1 is unfinished"),
        (LINE[:100], "cut off"),
        (LINE[:-1], "cut off"),
        (LINE.replace('"', "'"), "Not valid JSON"),
        ("1", "Expected a game record"),
        (f"[{LINE}]", "one record on each line"),
        ("[" * 100_000, "nested deeper"),
        ("x" * (MAX_RECORD_CHARS + 1), "longer than the limit"),
        ("[\n" + ('"' + "x" * 1000 + '",\n') * 1000, "longer than the limit"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_record_is_named_with_its_file_and_line(path, text, message):
    path.write_text(f"{LINE}\n\n{text}\n{LINE}\n")
    records = read_records(path)
    assert next(records) == GameRecord.from_line(LINE)  # good games stream out before the bad one is read
    with pytest.raises(CribError, match=f"games.jsonl, line 3: .*{message}"):
        next(records)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\n", "holds no game records"),
        (b"PK\3\4\0\0", "not a text file"),
        (LINE.encode("utf-16")[:-1], "cut off"),
    ],
    ids=["empty", "binary", "half a character"],
)
def test_a_file_that_is_no_record_is_named(path, data, message):
    path.write_bytes(data)
    with pytest.raises(CribError, match=message):
        list(read_records(path))


def test_accents_far_into_a_file_are_read_as_utf_8_or_refused(path):
    text = " " * MAX_RECORD_CHARS * 2 + changed(players=["Zo?", "b"]).replace("?", "ë")
    path.write_bytes(text.encode())
    assert next(read_records(path)).players == ("Zoë", "b")
    path.write_bytes(text.encode("cp1252"))
    with pytest.raises(CribError, match="Save it again as UTF-8"):
        next(read_records(path))


def test_a_failed_write_leaves_the_old_file(path):
    def one_then_failure():
        yield GameRecord.from_line(LINE)
        raise OSError("No space left on device")

    path.write_text("old")
    with pytest.raises(CribError, match=r"Cannot write .*No space left"):
        write_records(path, one_then_failure(), force=True)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_read_text_decodes_and_keeps_to_its_limit(path):
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        path.write_bytes("# café\r\nseed: 1\r".encode(encoding))
        assert read_text(path, 100) == "# café\nseed: 1\n"
    with pytest.raises(CribError, match="limit of 10 bytes"):
        read_text(path, 10)


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=4)
    | st.sampled_from(["5H", "1e999"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["target", "hands"]), inner),
    max_leaves=6,
)


@pytest.mark.parametrize(
    "key", [*json.loads(LINE), "seed", "players", "hands", "discards", "starter", "plays"]
)
@given(value=JSON)
def test_any_value_under_any_key_gives_a_sound_record_or_a_message(key, value):
    in_deal = key in json.loads(LINE)["deals"][0]
    try:
        record = GameRecord.from_line(changed({key: value}) if in_deal else changed(**{key: value}))
        scores = record.replay().scores
    except CribError:
        return
    assert GameRecord.from_line(record.to_line()).replay().scores == scores


@given(st.integers(0, len(LINE)), st.integers(0, 5), st.text('{}[]",:\\0159eE-. ACHS', max_size=4))
def test_a_slip_anywhere_raises_nothing_but_a_crib_error(at, cut, typed):
    with contextlib.suppress(CribError):
        GameRecord.from_line(LINE[:at] + typed + LINE[at + cut :]).replay()


def test_a_game_stopped_before_a_jack_is_turned_has_no_heels():
    game = Game(seed=0)
    game.deal(starter="JC")
    for seat in (0, 1):
        game.discard(seat, game.legal_moves(seat)[0], turn_starter=False)
    resumed = GameRecord.from_line(GameRecord.of(game).to_line()).replay()
    assert (resumed.phase, resumed.scores) == ("cut", (0, 0))


def test_a_game_stopped_at_the_cut_goes_on_with_the_seeds_starter():
    game = Game(seed=5)
    game.deal()
    for seat in (0, 1):
        game.discard(seat, game.legal_moves(seat)[0], turn_starter=False)
    assert GameRecord.of(game).replay().turn_starter() == game.turn_starter()


@pytest.mark.parametrize("in_list", [False, True])
def test_a_missing_comma_is_reported_on_its_own_line(path, in_list):
    data = json.loads(LINE)
    text = json.dumps([data, data] if in_list else data, indent=2).replace('"deals"', '\n"deals"')
    before, _, after = text.rpartition('"3C",')
    path.write_text(f'\n{before}"3C"{after}')
    with pytest.raises(CribError, match=f"line {before.count(chr(10)) + 2}: Not valid JSON"):
        list(read_records(path))


def test_a_list_on_one_line_may_be_longer_than_any_record(path, monkeypatch):
    monkeypatch.setattr("crib_env.record.MAX_RECORD_CHARS", len(LINE) + 5)
    path.write_text(f"[{', '.join([LINE] * 20)}]\n[{LINE}]\n{LINE}")
    assert list(read_records(path)) == [GameRecord.from_line(LINE)] * 22


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[]", "holds no game records"),
        (f"[{LINE},", "cut off"),
        (f"[{LINE}, {LINE[:90]}", "cut off"),
        (f"[{LINE}, {changed(first_dealer=1)}]", "line 1, game 2: Impossible record"),
        (f"[{LINE}, 1]", "Expected a game record"),
        ("[" * 100_000, "nested deeper"),
        ("[[" + "1," * MAX_RECORD_CHARS + "1]]", "longer than the limit"),
    ],
    ids=lambda text: text[-24:],
)
def test_a_bad_list_is_named(path, text, message):
    path.write_text(text)
    with pytest.raises(CribError, match=message):
        list(read_records(path))


def test_one_game_is_read_without_playing_those_before_it(path):
    path.write_text(f"{changed(first_dealer=1)}\n{LINE}\n")
    assert next(read_any(path, 2))[2].scores == (10, 8)
    with pytest.raises(CribError, match=r"no game 3: .* holds 2 games"):
        next(read_any(path, 3))


@pytest.mark.slow
def test_quick_results_and_errors_are_those_of_a_full_replay():
    def outcome(play, text):
        try:
            game = play(GameRecord.from_line(text))
            return game.scores, game.winner, game.game_points
        except CribError as error:
            return str(error)

    rng, refused = random.Random(0), 0
    rules = {"target": 25, "three_for_last": True}
    lines = [GameRecord.of(g).to_line() for seed in range(8) for g in random_steps(Game(rules, seed), seed)]
    lines += [GameRecord.of(finished(Game(rules, seed))).to_line() for seed in range(20)]
    for line in lines:
        cards = [card for card in DECK if f'"{card}"' in line] or DECK
        one, other = rng.choice(cards), rng.choice(cards)
        before, _, after = line.rpartition(f'"{one}"')
        changes = f'{before}"{other}"{after}', f"{before}null{after}", line.replace(one, other)
        for text in (line, rng.choice(changes)):
            full = outcome(GameRecord.replay, text)
            assert outcome(result_of, text) == full
            refused += isinstance(full, str)
    assert len(lines) / 2 < refused < len(lines)


def test_a_sound_record_is_checked_without_a_game(monkeypatch):
    monkeypatch.delattr(GameRecord, "replay")
    assert [result.scores for _, _, result in read_any(FIXTURE)] == [(10, 8), (60, 121), (0, 3)]
    assert len(list(read_records(FIXTURE))) == 3
