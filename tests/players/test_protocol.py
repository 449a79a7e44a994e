import io
import json
import random
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crib_agents import load
from crib_agents.players.program import MAX_LINE, read_reply, read_request, requests_for
from crib_env import CribError, Game

DISCARD = {"op": "discard", "hand": ["AS", "2D", "5H", "5C", "9S", "KD"]}
DISCARD |= {"dealer": True, "my_score": 0, "opp_score": 0, "target": 121}
PLAY = DISCARD | {"op": "play", "hand": ["2D", "5H", "5C"], "legal": ["2D", "5H", "5C"], "count": 17}
PLAY |= {"pile": ["4C", "KD", "3C"], "played": [["opp", "4C"], ["me", "KD"], ["opp", "3C"]]}
PLAY |= {"discards": ["AS", "9S"], "starter": "6D"}

JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=5)
    | st.sampled_from(["5H", "me"]),
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(st.sampled_from(["target", "x"]), inner),
    max_leaves=8,
)


@st.composite
def positions(draw):
    """What a seat on turn sees, somewhere in a random game."""
    seed = draw(st.integers(0, 2**32))
    rules = draw(st.sampled_from(["standard", "traditional", "short", {"target": 200}]))
    game, rng = Game(rules, seed), random.Random(seed)
    for _ in range(rng.randrange(25)):
        if game.phase == "deal":
            game.deal()
        game.move(game.to_act, rng.choice(game.legal_moves(game.to_act)))
    if game.phase == "over":
        game = Game(rules, seed)
    if game.phase == "deal":
        game.deal()
    return game.view(game.to_act)


def line(value):
    return json.dumps(value).encode()


def request_for(view):
    return next(requests_for(view.to_core()))


@pytest.fixture
def bot(crib, monkeypatch):
    def run(agent, *lines):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"\n".join(lines))))
        status, out, err = crib("bot", agent)
        return status, [json.loads(reply) for reply in out.splitlines()], err

    return run


@pytest.mark.parametrize("example", [DISCARD, PLAY])
def test_a_request_has_exactly_the_documented_keys(example):
    written = request_for(read_request(line(example))[0])
    in_order = {
        key: sorted(example[key], key=written[key].index) for key in ("hand", "legal") if key in example
    }
    assert written == example | in_order | {"rules": "standard"}


@given(positions())
@pytest.mark.slow
def test_a_request_reads_back_as_the_position_it_came_from(view):
    assert read_request(line(request_for(view))) == (view, view.legal)


@given(positions(), st.randoms(use_true_random=False))
def test_order_spelling_and_unknown_keys_do_not_matter(view, rng):
    request = request_for(view)
    for key in request.keys() & {"hand", "legal", "discards", "pile"}:
        request[key] = [
            card.lower().replace("t", "10") for card in rng.sample(request[key], len(request[key]))
        ]
    request = {key.upper(): value for key, value in request.items()} | {"game": [1, {}]}
    assert read_request(b"\xef\xbb\xbf " + line(request) + b"\r\n")[0] == view


@given(positions(), st.data())
@pytest.mark.slow
def test_a_damaged_request_is_refused_or_can_be_answered(view, data):
    request = request_for(view)
    request[data.draw(st.sampled_from(sorted(request)))] = data.draw(JSON)
    try:
        read, allowed = read_request(line(request))
    except CribError:
        return
    assert {card[0] for card in read.ask(load("heuristic"))} <= {card[0] for card in allowed}


@given(
    st.binary(max_size=40)
    | JSON.map(line)
    | st.integers(0, len(line(PLAY)) - 1).map(lambda n: line(PLAY)[:n])
)
def test_junk_is_refused_as_a_request_and_as_a_reply(junk):
    view = read_request(line(PLAY))[0]
    with pytest.raises(CribError):
        read_request(junk)
    with pytest.raises(CribError):
        read_reply(junk, request_for(view), view.to_core()[0])


@given(positions(), st.data())
@pytest.mark.slow
def test_a_reply_is_accepted_exactly_when_its_move_is_legal(view, data):
    cards = st.sampled_from([*view.hand, "AS", "KD"])
    move = data.draw(st.lists(cards, min_size=1, max_size=3) | JSON)
    reply = line({"cards" if view.discarding else "card": move})
    expected = got = None
    with suppress(CribError):
        expected = view.action_for(move)
    with suppress(CribError):
        got = read_reply(reply, request_for(view), view.to_core()[0])
    assert got == expected


def test_without_rules_the_game_is_standard_to_the_given_target():
    rules = read_request(line(DISCARD | {"target": 61}))[0].rules
    assert (rules.target, rules.game_points) == (61, (1, 2, 3))


@pytest.mark.parametrize(
    ("request_line", "message"),
    [
        (line(PLAY | {"op": "ply"}), "Did you mean 'play'"),
        (line(PLAY | {"starter": None}), "'starter' is missing"),
        (line(PLAY | {"starter": "5H"}), "5H appears twice"),
        (line(PLAY | {"count": 18}), "make it 17"),
        (b"[" * 5000, "nested deeper"),
        (b"x" * (2 * MAX_LINE), "longer than the limit"),
        (b"\xff{}", "not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_crib_bot_answers_up_to_a_bad_request_and_names_its_line(bot, request_line, message):
    status, replies, err = bot("greedy", line(DISCARD), b"", request_line)
    assert (status, len(replies)) == (2, 1)
    assert "line 3" in err and message in err


def test_crib_bot_makes_the_agents_move_with_a_card_that_the_request_allows(bot):
    status, replies, _ = bot("greedy", line(PLAY), line(PLAY | {"legal": ["5H", "2D"]}), line(DISCARD))
    thrown = replies.pop()["cards"]
    assert status == 0 and len(thrown) == 2 and not {"5H", "5C", "KD"} & set(thrown)
    pairs = PLAY | {"played": [["opp", "5D"]], "pile": ["5D"], "count": 5, "hand": ["2D", "5H", "5C", "9D"]}
    _, replies, _ = bot("greedy", *(line(pairs | {"legal": ["2D", five, "9D"]}) for five in ("5H", "5C")))
    assert replies == [{"card": "5H"}, {"card": "5C"}]


def test_crib_bot_keeps_no_state_even_for_random(bot):
    requests = [line(DISCARD | {"my_score": score}) for score in range(20)]
    replies = bot("random", *requests, *requests)[1]
    assert replies[:20] == replies[20:] and len(np.unique(list(map(str, replies)))) > 5
