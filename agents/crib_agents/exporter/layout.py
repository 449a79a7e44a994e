"""What an exported file says of itself, so that a program can use it with no other documentation."""

import json
from pathlib import Path

import onnx

from crib_agents.exporter.policies import Exportable
from crib_agents.exporter.views import FIELDS, SIZES
from crib_agents.policy.tensorfile import HEADER_KEY
from crib_env import __version__
from crib_env.cards import DECK, RANKS
from crib_env.core.actions import THROWN
from crib_env.encoders.observation import UNITS
from crib_env.rules import Rules

FORMATS = {"view": 1, "observation": 2}  # by the input
ABOUT = (
    "A cribbage policy. Each row of the input is what one player knows: whole numbers, each divided by the "
    "unit of its field. A card is 1 + its place in the list of cards, and 0 is no card. The hand and the "
    "discards are sorted, with any zeros last. The plays are in the order laid, and the opponent's are "
    "negative; the current count begins at pile_start among them. Each row of the output is the probability "
    "of each action: all 0 if there is no move to make, and NaN if the row is not a view. The metadata "
    f"{HEADER_KEY} lists the fields, the cards and the actions, as JSON. If it says that the agent "
    "mixes, draw an action from the row; otherwise take the likeliest."
)
FEATURES = " Here each row goes on after the view, with the features that the environment Cribbage-v0 gives."


def describe(model: onnx.ModelProto, exportable: Exportable, name: str, rules: Rules | None) -> None:
    version, encoder = FORMATS[exportable.input], exportable.encoder
    observation = {"name": encoder.name, "version": encoder.version, "size": encoder.size}
    header = {
        "kind": "onnx",
        "format": version,
        "agent": Path(name).name or name,  # it may be named by its path on this machine
        "mixes": exportable.mixes,
        **({"rules": vars(rules)} if rules else {}),
        **({"observation": observation} if version > 1 else {}),
        "view": [
            {"name": name, "start": start, "size": int(size), "unit": int(UNITS[start])}
            for (name, start, *_), size in zip(FIELDS, SIZES, strict=True)
        ],
        "cards": DECK,
        "actions": [{"discard": places} for places in THROWN.tolist()] + [{"play": rank} for rank in RANKS],
    }
    model.producer_name, model.producer_version = "cribbage-rl", __version__
    model.model_version, model.doc_string = version, ABOUT + FEATURES * (version > 1)
    onnx.helper.set_model_props(model, {HEADER_KEY: json.dumps(header)})
