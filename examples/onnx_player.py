"""Play an exported agent with only NumPy and onnxruntime. Make the file with `crib export`.

python examples/onnx_player.py champion.onnx                                     # two positions
crib evaluate "cmd:python examples/onnx_player.py champion.onnx --bot" greedy    # whole games
"""

import json
import os
import sys
from itertools import combinations

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or onnxruntime calls home
import onnxruntime

RANKS, SUITS = "A23456789TJQK", "CDHS"
PAIRS = list(combinations(range(6), 2))  # actions 0 to 14 throw these places of the sorted hand
PRESETS = {
    "standard": {"three_for_last": False, "game_points": [1, 2, 3]},
    "tournament": {"three_for_last": False, "game_points": [2, 3, 3]},
    "traditional": {"three_for_last": True, "game_points": [1, 1, 2]},
    "short": {"three_for_last": False, "game_points": [1, 2, 2]},
}

# A position is written as a request of the bot protocol.
BOARD = {"dealer": True, "my_score": 0, "opp_score": 0, "target": 121, "rules": "standard"}
DISCARD = {"hand": ["5H", "5C", "JD", "QS", "2C", "9D"], **BOARD}
PLAY = {"hand": ["5H", "5C", "JD", "QS"], "discards": ["2C", "9D"], "starter": "7H", **BOARD}
PLAY |= {"played": [["opp", "KC"]], "pile": ["KC"]}


def number(card: str) -> int:
    return 4 * RANKS.index(card[0]) + SUITS.index(card[1]) + 1


def view_of(position: dict) -> np.ndarray:
    """The 26 numbers that the graph takes."""
    hand, discards = (sorted(map(number, position.get(key, []))) for key in ("hand", "discards"))
    plays = [number(card) if who == "me" else -number(card) for who, card in position.get("played", [])]
    rules = PRESETS[position["rules"]] if isinstance(position["rules"], str) else position["rules"]
    view = np.zeros(26, np.float32)
    view[: len(hand)], view[6 : 6 + len(discards)], view[9 : 9 + len(plays)] = hand, discards, plays
    view[8] = number(position["starter"]) if "starter" in position else 0
    view[:17] /= 64
    view[17] = (len(plays) - len(position.get("pile", []))) / 8
    view[18] = position["dealer"]
    view[19:22] = [position[key] / 128 for key in ("my_score", "opp_score", "target")]
    view[22] = rules["three_for_last"]
    view[23:] = [points / 8 for points in rules["game_points"]]
    return view


def move(session: onnxruntime.InferenceSession, position: dict, rng: np.random.Generator) -> dict:
    """The cards to throw or the card to lay: drawn if the agent mixes its moves, and else the likeliest."""
    (probabilities,) = session.run(["probabilities"], {"view": view_of(position)[None]})[0]
    if not probabilities.sum() > 0:
        raise ValueError(f"There is no move to make in {position}.")
    mixes = json.loads(session.get_modelmeta().custom_metadata_map["cribbage-rl"])["mixes"]
    action = rng.choice(28, p=probabilities / probabilities.sum()) if mixes else probabilities.argmax()
    hand = sorted(position["hand"], key=number)
    if action < len(PAIRS):
        return {"cards": [hand[place] for place in PAIRS[action]]}
    return {"card": next(card for card in hand if card[0] == RANKS[action - len(PAIRS)])}


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    session, rng = onnxruntime.InferenceSession(sys.argv[1]), np.random.default_rng(0)
    if "--bot" in sys.argv:
        for line in sys.stdin:
            print(json.dumps(move(session, json.loads(line), rng)), flush=True)
    else:
        print("Dealing, with", *DISCARD["hand"], "it throws", *move(session, DISCARD, rng)["cards"])
        print("Holding", *PLAY["hand"], "after a king, it lays", move(session, PLAY, rng)["card"])
