"""The web table's server, in this process. No request here leaves it."""

import json
import re
import shutil
import socket
from itertools import cycle
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from ui.sitting import dealt_game, example_game, in_order, match_at, new_match, play_game

from crib_agents import advise
from crib_agents.analysis.analyst import Analyst, expecting
from crib_agents.analysis.game_review import review_game
from crib_agents.ui.match import Opponent, resume
from crib_agents.ui.saves import find_sitting
from crib_agents.ui.web import STATIC, is_our_host, listen, make_app
from crib_agents.ui.web import study as past
from crib_agents.ui.web.study import Question
from crib_agents.ui.web.table import WebTable
from crib_agents.ui.words import show
from crib_env import CardAgent, CribError, read_records
from crib_env.cards import DECK, pretty

HOME = "http://127.0.0.1:8121"
FIXTURES = Path(__file__).parents[1] / "fixtures"
SEED = 987654321


class Page:
    def __init__(self, match):
        self.table = WebTable(match)
        self.client = TestClient(make_app(self.table, "127.0.0.1"), base_url=HOME)

    @property
    def state(self):
        return self.client.get("/api/table").json()

    def post(self, route, **body):
        return self.client.post(f"/api/{route}", json=body)

    def step(self, state):
        """Take the first legal move, or go on."""
        if turn := state["turn"]:
            return self.post("move", step=state["step"], cards=turn["legal"][: 1 + turn["discarding"]])
        return self.post("next", step=state["step"])


@pytest.fixture
def page(games):
    return Page(new_match(games / "m.jsonl", SEED))


def hidden_cards(game):
    deal = game.deals[-1]
    shown = {card for event in game.events if event.deal == len(game.deals) for card in event.cards}
    return {*deal.hands[1], deal.starter} - shown


def test_through_a_whole_game_no_hidden_card_and_no_seed_is_sent(page):
    state, game = page.state, page.table.match.game
    while state["phase"] != "over":
        assert page.client.get("/api/review").status_code == 400
        state = page.step(state).json()
        sent = json.dumps([state, page.client.get("/api/hint").json()], ensure_ascii=False)
        assert not [card for card in hidden_cards(game) if f'"{card}"' in sent or pretty(card) in sent]
        assert str(SEED) not in sent
        assert [max(pegs) for pegs in state["frames"][-1]["pegs"]] == list(game.scores)
    assert state["chances"][-1]["chance"] == (game.winner == 0)
    assert page.client.get("/api/review").json()["decisions"]
    assert next(read_records(page.table.match.file.path)).replay().scores == game.scores


def test_the_hints_and_the_graph_do_not_change_with_the_hidden_cards(games):
    def seen(theirs, starter):
        match = new_match(games / "m.jsonl", first_dealer=1)
        match.game.deal(["AS 2D 5H 5C 9S KD", theirs], starter)
        page, answers = Page(match), []
        for _ in range(2):
            answers += [page.state, page.client.get("/api/hint").json()]
            page.step(page.state)
        return [
            {k: v for k, v in answer.items() if k not in ("game", "step", "to_resume")} for answer in answers
        ]

    poor, rich = seen("3C 4C 7H 8H JD QS", "6D"), seen("5D 5S TC JC QC KC", "6D")
    assert poor == rich
    assert poor[:2] == seen("3C 4C 7H 8H JD QS", "JH")[:2]
    assert poor[0] != poor[2]


@pytest.mark.parametrize(("against", "rank"), [("strong", "win"), ("ordinary", "points")])
def test_the_graph_ends_at_the_chance_that_the_hint_gives(games, against, rank):
    page = Page(new_match(games / "m.jsonl", SEED))
    state = page.step(page.post("analyst", against=against, rank=rank).json()).json()
    for _ in range(3):
        best = advise(page.table.match.view, "greedy", against=against, rank=rank).best
        hinted = page.client.get("/api/hint").json()["options"][0]
        assert state["chances"][-1]["chance"] == hinted["win_chance"] == best.win_chance
        state = page.step(state).json()
    assert page.post("analyst", against="weak", rank=rank).status_code == 400


def test_any_position_gets_the_advice_of_the_command_and_leaves_the_game_alone(page):
    before = page.state

    def ask(**fields):
        return page.client.get("/api/advice", params=fields).json()

    asked = {"score": "84-118*", "rules": "tournament", "against": "ordinary", "rank": "skunked"}
    answer = ask(cards="5 5 7 8 8 2", dealer=True, **asked)  # the star settles who deals
    expected = advise("557882", "greedy", **asked).distinct
    assert [(tuple(o["cards"]), o["cells"][-1]) for o in answer["options"]] == [
        (option.cards, show("skunked", *option.figure("skunked"))) for option in expected
    ]
    assert ask(cards="4 4 4 4")["summary"][0] == "Play 4."  # a lead
    assert "appears twice" in ask(cards="5H 5H 2 3 4 9")["detail"]
    assert "Choose from: standard" in ask(cards="557882", rules="shrot")["detail"]
    assert page.state == before


def test_each_decision_of_a_review_leads_to_the_advice_for_it(games):
    play_game(match := new_match(games / "m.jsonl", rules={"target": 20}))
    page = Page(match)
    review = page.client.get("/api/review").json()
    assert {decision["kind"] for decision in review["decisions"]} == {"discard", "play"}
    for decision, question in zip(review["decisions"], review["questions"], strict=True):
        asked = {name: value for name, value in question.items() if value is not None}
        options = page.client.get("/api/advice", params=asked).json()["options"]
        [made] = [option for option in options if option["made"]]
        assert not (decision["cost"] and made["equal"])
        assert [card[0] for card in decision["best"]] == [card[0] for card in options[0]["cards"]]
        assert all(made[key] == decision[key] for key in ("win_chance", "win_chance_ci"))
    assert any(decision["cost_ci"] for decision in review["decisions"])


def test_a_game_is_judged_once_for_its_review_and_the_totals(games, monkeypatch):
    play_game(match := new_match(games / "m.jsonl", rules={"target": 20}))
    judged = []
    monkeypatch.setattr(past, "review_game", lambda *args: judged.append(args) or review_game(*args))
    page = Page(match)
    [listed] = page.client.get("/api/games").json()["games"]
    for path in "review", "totals", f"review?key={listed['key']}", "totals":
        assert page.client.get(f"/api/{path}").status_code == 200
    assert len(judged) == 1


def test_an_agent_to_expect_comes_only_from_the_command_line(games):
    with expecting("greedy") as opponent:
        table = WebTable(new_match(games / "m.jsonl"), analyst=Analyst(opponent))
    assert table.state()["menu"]["against"][table.state()["analyst"]["against"]] == "Greedy"
    assert "±" in table.advice(Question("557882", against="given"))["chance"]
    with pytest.raises(CribError, match="Unknown opponent 'greedy'"):
        table.advice(Question("557882", against="greedy"))


def test_the_move_made_is_marked_on_the_option_that_stands_for_its_rank(page):
    def marked(**fields):
        options = page.client.get("/api/advice", params=fields).json()["options"]
        return [option["cards"] for option in options if option["made"]]

    assert marked(cards="4C KD KS 9H", made="K♠") == [["KD"]]
    assert marked(cards="4C KD KS 9H 2C 3C", made="K♠ 9♥") == [["9H", "KS"]]
    assert marked(cards="4C KD KS 9H") == []


def test_the_frames_follow_the_engine(page):
    state = page.state
    while state["phase"] != "over":
        if turn := state["turn"]:
            frame, view = turn["frame"], page.table.match.view
            assert (frame["hand"], frame["count"] or 0) == (list(view.hand), view.count)
            assert [card for _, card in frame["pile"]] == list(view.pile)
            assert [card for _, card in frame["spent"] + frame["pile"]] == [card for _, card in view.played]
        state = page.step(state).json()


def test_a_second_click_or_an_illegal_move_changes_nothing(page):
    before = page.state
    after = page.step(before).json()
    assert page.step(before).status_code == 409
    stranger = next(card for card in DECK if card not in after["turn"]["legal"])
    refused = page.post("move", step=after["step"], cards=[after["turn"]["legal"][0], stranger])
    assert (refused.status_code, stranger in refused.json()["detail"]) == (400, True)
    assert page.post("next", step=after["step"]).json() == after
    assert page.client.get("/api/claim?frame=0&points=4").status_code == 400


def test_a_restart_finds_the_sitting_at_every_step_and_the_open_page_plays_on(games):
    play_game(new_match(games / "older.jsonl", goal=9))
    page = Page(new_match(games / "m.jsonl", rules={"target": 15}))
    state = page.state
    while state["phase"] != "over":
        state = page.step(state).json()
        path, _ = find_sitting(games, ["--web"], even_finished=True)
        page = Page(resume(path, None, even_finished=True))
        assert page.state["step"] == state["step"]
        assert state["to_resume"] == f"crib play --web --resume --record {games / 'm.jsonl'}"


@pytest.mark.parametrize("fields", ['"goal": NaN', '"goal": -Infinity', '"goal": 1e999', '"\\ud800": 1'])
def test_values_that_json_cannot_quote_are_refused_like_any_other(page, fields):
    body = f'{{"opponent": "greedy", "rules": "short", {fields}}}'
    answer = page.client.post("/api/new", content=body, headers={"Content-Type": "application/json"})
    assert (answer.status_code, len(answer.json()["detail"])) == (422, 1)


def test_nineteen_is_right_for_a_hand_that_scores_nothing(games):
    plays = ["AC", "2H", "3C", "4D", "7H", "6C", "8S", "9H"]
    page = Page(
        match_at(dealt_game("2H 4D 6C 8S AS 9S", "AC 3C 7H 9H JD KS", "QD", plays), games / "m.jsonl")
    )
    [hand] = [frame["id"] for frame in page.state["frames"] if (frame["kind"], frame["seat"]) == ("hand", 0)]
    assert (
        page.client.get("/api/claim", params={"frame": hand, "points": 19}).json()["verdict"][:6] == "Right:"
    )


def test_frames_name_the_cards_of_a_pegging_score_and_where_a_count_ended(games):
    plays = ["TC", "6H", "4D", "5C", "6D"]
    game = dealt_game("6H 5C KD KH AS 2S", "TC 4D 6D QC 2H 3H", "9S", plays)
    state = Page(match_at(game, games / "m.jsonl")).state
    run, thirty_one = state["frames"][-2:]
    assert (run["scoring"], thirty_one["scoring"]) == (plays[1:4], plays)
    assert (thirty_one["count"], state["turn"]["frame"]["count_was"]) == (31, 31)


@pytest.mark.slow
def test_past_games_are_listed_reviewed_totalled_and_gone_back_to(games):
    play_game(done := new_match(games / "2026-01-01-200000.jsonl", rules={"target": 31}))
    match_at(example_game(laid=1), games / "2026-01-02-200000.jsonl").save()
    shutil.copy(FIXTURES / "entered-format-1.jsonl", games / "2026-01-03-200000-entered.jsonl")
    shutil.copy(FIXTURES / "record-format-1.jsonl", games / "other-players.jsonl")
    (games / "list.jsonl").write_text("eggs")
    page = Page(new_match(games / "m.jsonl"))
    _, entered, left, oldest = page.client.get("/api/games").json()["games"]
    assert (entered["when"], entered["outcome"]) == ("3 Jan 2026, 20:00", "Lost 118-121 against Ann")
    assert [(g["can_review"], g["can_go_on"]) for g in (entered, left, oldest)] == [(1, 0), (0, 1), (1, 0)]

    review = page.client.get("/api/review", params={"key": oldest["key"]}).json()
    assert (review["scores"], review["title"]) == (list(done.game.scores), f"Game 1: {oldest['outcome']}")
    assert page.client.get("/api/totals").json()["games"] == 3
    for key in left["key"], str(done.file.path):
        assert page.client.get("/api/review", params={"key": key}).status_code == 400
    assert page.post("resume", key=left["key"]).json()["turn"]["legal"] == ["2D", "5C", "5H", "KD"]


def test_a_match_left_before_a_deal_is_listed_with_its_score_and_stays_the_one_to_resume(games):
    play_game(left := new_match(games / "a.jsonl", goal=7))
    left.go_on()  # the next game, which is not dealt yet
    match_at(example_game(laid=1), games / "b.jsonl").save()
    new_match(games / "c.jsonl").save()  # with no deal at all, there is nothing to list
    in_order(games)
    page = Page(resume(games / "b.jsonl", None))
    single, second, first = page.client.get("/api/games").json()["games"]
    assert (single["rules"], single["standing"]) == ("Standard rules, to 121", "")
    assert (second["rules"], second["standing"]) == ("Short rules, to 61", left.standing.words)
    assert [game["can_go_on"] for game in (single, second, first)] == [False, True, False]
    state = page.post("resume", key=second["key"]).json()
    assert (state["phase"], state["standing"]) == ("deal", left.standing.words)
    assert find_sitting(games, [], even_finished=True)[0] == left.file.path


def test_a_damaged_file_is_named_in_the_list_and_its_other_games_are_kept(page, games):
    match_at(example_game(laid=1), path := games / "left.jsonl").save()
    path.write_text("{}\n".join([path.read_text()] * 2))
    (games / "list.jsonl").write_text("eggs")
    listing = page.client.get("/api/games").json()
    assert [game["can_go_on"] for game in listing["games"]] == [False, False]
    assert [str(path) in problem for problem in listing["problems"]] == [True]


def test_nothing_tells_how_a_show_ends_until_the_page_has_counted_it(games):
    def told(start, frames_left):
        (match := match_at(example_game(scores=(start, 90)), games / "m.jsonl", goal=1)).save()
        page = Page(match)
        state = page.state
        crib = next(place for place, frame in enumerate(state["frames"]) if frame["kind"] == "crib")
        frame = state["frames"][crib - frames_left if frames_left else -1]
        drawn = {"game": state["game"], "frame": frame["id"]}
        [row] = page.client.get("/api/games", params=drawn).json()["games"]
        totalled = page.client.get("/api/totals", params=drawn).json()["games"]
        match.file.path.unlink()
        warning = state["leaving"]["behind" if frames_left else "caught_up"]
        return row["outcome"], row["can_review"], totalled, row["standing"], frame["standing"], warning

    # The person has 7 points before the crib, and 10 after it.
    wins, falls_short = told(111, frames_left=1), told(110, frames_left=1)
    assert wins[0].startswith("Unfinished 118-")
    assert wins[1:] == falls_short[1:]
    assert wins[1:4] == (False, 0, "Match to 1: you 0, Greedy 0.")
    outcome, *rest = told(111, frames_left=0)
    assert outcome.startswith("Won 121-")
    assert rest == [True, 1, *["You win the match: you 1, Greedy 0."] * 2, ""]


@pytest.mark.parametrize("saved_once", [False, True])
@pytest.mark.parametrize("finished", [False, True])
def test_leaving_a_game_that_could_not_be_saved_warns_and_tries_again(games, saved_once, finished):
    match = new_match(games / "m.jsonl", rules={"target": 15})
    if saved_once:
        match.save()
        shutil.rmtree(games)
    games.write_text("a file is in the way")
    page = Page(match)
    assert not any(page.state["leaving"].values())
    page.step(page.state)
    if finished:
        play_game(match)
    [warning] = filter(None, page.state["leaving"].values())
    lost = "your latest moves" if saved_once else "all that you have played here"
    assert warning.startswith(f"Saving has failed, so leaving loses {lost}. Cannot write")
    games.unlink()
    page.post("new", opponent="greedy", rules="short")
    assert list(read_records(match.file.path)) == [match.record]


def test_going_back_to_a_game_never_loads_the_agent_that_it_names(page, games, monkeypatch):
    match_at(example_game(laid=1), path := games / "left.jsonl").save()
    path.write_text(path.read_text().replace("greedy", "mine.py:Bot"))
    monkeypatch.setattr("crib_agents.load", lambda spec, **_: pytest.fail(spec))
    [game] = page.client.get("/api/games").json()["games"]
    assert "name the opponent again" in page.post("resume", key=game["key"]).json()["detail"]


def test_a_new_game_takes_any_opponent_and_rules_of_the_menu(page):
    menu = page.state["menu"]
    for opponent, rules in zip(menu["opponents"], cycle(menu["rules"])):
        state = page.post("new", opponent=opponent, rules=rules, goal=3).json()
        assert state["menu"]["chosen"] == {"opponent": opponent, "rules": rules, "goal": 3}
        assert state["target"] == menu["rules"][rules]["target"]


def test_no_request_can_name_a_file_or_a_command(page, tmp_path, monkeypatch):
    loaded, before = [], page.state
    monkeypatch.setattr("crib_agents.load", lambda spec, **_: loaded.append(spec))
    for name in ("cmd:true", "os:getcwd", str(tmp_path / "policy.safetensors"), "given", "Champion+search "):
        assert page.post("new", opponent=name, rules="short").status_code == 400
        assert page.post("new", opponent="greedy", rules=name).status_code == 400
    assert page.post("new", opponent="greedy", rules="short", record="x.jsonl").status_code == 422
    for path in ("/%2e%2e/app.py", "/js/%2e%2e/%2e%2e/app.py", "/docs", "/openapi.json"):
        assert page.client.get(path).status_code == 404
    assert (loaded, page.state) == ([], before)


def test_an_opponent_that_fails_keeps_its_cards_and_can_be_asked_again(games, capsys):
    class Shaky(CardAgent):
        failed = False

        def discard(self, view):
            if not self.failed:
                self.failed = True
                raise CribError(f"Cannot choose from {view.hand}")
            return view.hand[:2]

        def play(self, view):
            return view.legal[0]

    match = new_match(games / "m.jsonl", rules={"target": 50})
    match.opponent = Opponent("mine.py:Shaky", Shaky())
    page = Page(match)
    failure = page.step(page.step(page.state).json())
    card = match.game.deals[0].hands[1][0]
    assert (failure.status_code, card in failure.text, card in capsys.readouterr().err) == (400, False, True)
    assert page.step(page.state).json()["phase"] == "play"
    assert page.post("new", opponent="given", rules="given").json()["target"] == 50


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.invalid:8121"},
        {"Host": "localhost.elsewhere.invalid"},
        {"Host": "elsewhere.invalid@localhost"},
        {"Origin": "http://elsewhere.invalid"},
        {"Origin": "http://127.0.0.1:9"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_origins_and_host_names_are_refused(page, headers):
    before = page.state
    assert page.client.get("/api/table", headers=headers).status_code == 403
    assert page.client.post("/api/next", json={"step": before["step"]}, headers=headers).status_code == 403
    assert page.state == before


def test_the_tables_own_page_and_a_link_to_it_are_let_in(page):
    assert page.client.get("/api/table", headers={"Origin": HOME, "Sec-Fetch-Site": "same-origin"}).is_success
    linked = page.client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"})
    assert "<title>Cribbage" in linked.text
    assert "frame-ancestors 'none'" in linked.headers["Content-Security-Policy"]


def test_only_small_json_is_read(page):
    body = json.dumps({"step": page.state["step"]})
    assert (
        page.client.post("/api/next", content=body, headers={"Content-Type": "text/plain"}).status_code == 415
    )
    assert page.post("next", step="x" * 5000).status_code == 413


@pytest.mark.parametrize(
    ("header", "listening_on", "ours"),
    [
        ("LOCALHOST:8121", "127.0.0.1", True),
        ("[::1]:8121", "::1", True),
        ("192.0.2.7:8121", "127.0.0.1", False),
        ("192.0.2.7:8121", "192.0.2.7", True),
        ("192.0.2.7:8121", "0.0.0.0", True),
        ("laptop.invalid:8121", "laptop.invalid", True),
        ("laptop.invalid:8121", "0.0.0.0", False),
        ("", "0.0.0.0", False),
        ("[", "0.0.0.0", False),
    ],
)
def test_which_host_names_are_ours(header, listening_on, ours):
    assert is_our_host(header, listening_on) == ours


def test_a_busy_port_is_an_error_only_if_it_was_asked_for(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        with pytest.raises(CribError, match="Choose another --port"):
            listen("127.0.0.1", port)
        monkeypatch.setattr("crib_agents.ui.web.USUAL_PORT", port)
        with listen("127.0.0.1", None) as other:
            assert other.getsockname()[1] != port


def test_the_page_names_nothing_on_the_internet():
    texts = [path.read_text("utf-8") for path in STATIC.rglob("*.*")]
    assert {url for text in texts for url in re.findall(r"https?://[\w./]+", text)} == {
        "http://www.w3.org/2000/svg"  # a namespace, which is never fetched
    }
