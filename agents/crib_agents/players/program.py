"""An agent that is another program, and the bot protocol of JSON lines that it speaks. See docs/agents.md."""

import json
import os
import shlex
import threading
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from itertools import islice
from typing import Any

import numpy as np

from crib_agents.players import MoveError
from crib_agents.players.child import Child, ChildError
from crib_env.agent import Agent
from crib_env.cards import DECK, Cards, parse_cards
from crib_env.core.actions import N_DISCARDS, THROWN, masks_of
from crib_env.errors import CribError, unknown
from crib_env.jit import Array
from crib_env.jsontext import parse_json, unquoted
from crib_env.rules import Rules, RulesLike, get_rules
from crib_env.seat import SeatView

MAX_LINE = 65_536  # bytes in a request or a reply
_CHUNK = 64  # requests are written this many at a time, so that the program works while the rest are made

_ALWAYS = ("hand", "dealer", "my_score", "opp_score")
_NEEDED = {"discard": _ALWAYS, "play": (*_ALWAYS, "played", "discards", "starter")}
_IMPLIED = ("pile", "count", "legal")
_DISCARD_ACTIONS = {tuple(places): action for action, places in enumerate(THROWN.tolist())}
_LAY_ACTIONS = {card: N_DISCARDS + number // 4 for number, card in enumerate(DECK)}

BotRequest = dict[str, Any]


class ProgramAgent(Agent):
    """Runs `command` from its first move until `close`. Requests go out without waiting for replies."""

    keyed = True  # its generators are in another process

    def __init__(self, command: str, timeout: float) -> None:
        self.name = f"cmd:{command}"
        self._timeout = timeout
        self._child: Child | None = None
        self._lock = threading.RLock()  # replies carry no names, so threads must take turns
        try:
            self._words = [os.path.expanduser(word) for word in shlex.split(command)]
        except ValueError as error:
            raise CribError(f"Cannot read the command in {self.name}: {error}.") from None
        Child.check(self._words)

    def act(self, views: Array, keys: Array) -> Array:
        actions: list[int] = []
        with self._lock:
            try:
                self._child = self._child or Child(self._words, self._timeout, MAX_LINE)
                self._exchange(self._child, views, actions)
            except BaseException as error:
                self.close(patience=0)  # its later replies would answer the wrong requests
                if isinstance(error, ChildError):
                    raise MoveError(f"{self.name} {error}", min(len(actions), len(views) - 1)) from None
                raise
        return np.array(actions, np.int64)

    def _exchange(self, child: Child, views: Array, actions: list[int]) -> None:
        child.expect_silence()
        unsent = requests_for(views)
        requests: list[BotRequest] = []
        while chunk := list(islice(unsent, _CHUNK)):
            child.send("".join(json.dumps(request) + "\n" for request in chunk).encode())
            requests += chunk
        for request, view in zip(requests, views, strict=True):
            line = child.read_line(many=len(views) - len(actions) > _CHUNK // 2)
            try:
                actions.append(read_reply(line, request, view))
            except CribError as error:
                reply = line.decode(errors="replace").strip()
                raise ChildError(f"gave the illegal reply {reply!r:.200}. {error}") from None
        child.expect_silence()

    def close(self, patience: float = 1.0) -> None:
        with self._lock:
            child, self._child = self._child, None
        if child is not None:
            child.stop(patience)

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts a process of its own."""
        return {**vars(self), "_child": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())


def requests_for(views: Array) -> Iterator[BotRequest]:
    """The request for each view. It reads whole columns, which is several times faster than SeatViews."""
    names = views.dtype.names or ()
    columns = zip(*(views[name].tolist() for name in names), strict=True)
    for values, mask in zip(columns, masks_of(views).tolist(), strict=True):
        view = dict(zip(names, values, strict=True))
        hand = [DECK[card] for card in view["hand"] if card >= 0]
        request: BotRequest = {"op": "discard", "hand": hand}
        if len(hand) < 6:
            plays = [DECK[card] for card in view["plays"] if card >= 0]
            request.update(
                op="play",
                legal=[card for card in hand if mask[_LAY_ACTIONS[card]]],
                count=view["count"],
                pile=plays[view["pile_start"] :],
                played=[["me" if me else "opp", card] for me, card in zip(view["mine"], plays, strict=False)],
                discards=[DECK[card] for card in view["discards"]],
                starter=DECK[view["starter"]],
            )
        for name in ("dealer", "my_score", "opp_score", "target"):
            request[name] = view[name]
        request["rules"] = _rules_json(view["target"], view["three_for_last"], tuple(view["game_points"]))
        yield request


def read_request(line: bytes, usual: RulesLike = "standard") -> tuple[SeatView, Cards]:
    """The position that a request describes, and the cards that a reply may name.

    Its rules are the `usual` ones if it gives none.
    """
    request = _json_object(line, "request")
    op = request.get("op")
    op = op.strip().lower() if isinstance(op, str) else op
    if not isinstance(op, str) or op not in _NEEDED:
        raise unknown("op", op, _NEEDED)
    for key in _NEEDED[op]:
        if request.get(key) is None:
            raise CribError(f"The key {key!r} is missing from the {op} request.")
    given = {key: request.get(key) for key in (*_NEEDED[op], *(_IMPLIED if op == "play" else ()))}
    for key in given.keys() & {"dealer", "my_score", "opp_score", "count"}:
        given[key] = unquoted(given[key])
    rules = get_rules(usual if request.get("rules") is None else unquoted(request["rules"]))
    if request.get("target") is not None:
        rules = replace(rules, target=unquoted(request["target"]))
    view = SeatView.build(rules=rules, **given)  # type: ignore[arg-type]
    return view, view.legal if given.get("legal") is None else parse_cards(request["legal"])


def reply_for(move: Cards, allowed: Cards) -> str:
    """The reply that makes `move`. An agent lays a rank, so the suit is one that the request allows."""
    if len(move) == 2:
        return json.dumps({"cards": move})
    alike = [card for card in allowed if card[0] == move[0][0]]
    return json.dumps({"card": move[0] if move[0] in alike else alike[0]})


def read_reply(line: bytes, request: BotRequest, view: Array) -> int:
    """The action that a reply to `request` names, or a CribError. `view` is the request's VIEW record."""
    hand = request["hand"]
    if request["op"] == "discard":
        move = _cards_in(line, "cards", 2)
        if move[0] in hand and move[1] in hand:
            return _DISCARD_ACTIONS[tuple(sorted(map(hand.index, move)))]
    elif (move := _cards_in(line, "card", 1))[0] in request["legal"]:
        return _LAY_ACTIONS[move[0]]
    return SeatView.from_core(view).action_for(move)  # which says why the move is illegal


@lru_cache(4096)  # there are only so many ways to name two cards
def _cards_in(line: bytes, key: str, count: int) -> Cards:
    reply = _json_object(line, "reply")
    if reply.get(key) is None:
        raise CribError(f"The key {key!r} is missing from the reply.")
    return parse_cards(reply[key], count, repr(key))


def _json_object(line: bytes, what: str) -> dict[str, Any]:
    if len(line) > MAX_LINE:
        raise CribError(f"The {what} is longer than the limit of {MAX_LINE:,} bytes.")
    try:
        value = parse_json(line.decode("utf-8-sig"))
    except UnicodeError:
        raise CribError(f"The {what} is not UTF-8 text.") from None
    if not isinstance(value, dict):
        raise CribError(f"Expected the {what} as a JSON object in braces, not {value!r:.40}.")
    return value


@cache
def _rules_json(target: int, three_for_last: bool, game_points: tuple[int, int, int]) -> Any:
    return Rules(target, three_for_last, game_points).to_json()
