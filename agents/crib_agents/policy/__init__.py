"""Trained policies: the network, the policy file, and the bundled weights. Playing one needs no torch."""

from pathlib import Path

CHAMPIONS = ("champion-1", "champion-2", "champion-3", "champion-4")  # each keeps its name for ever
STRONGEST = "champion-4"  # what the name `champion` means in this release
BUNDLED = {name: Path(__file__).with_name("bundled") / f"{name}.safetensors" for name in CHAMPIONS}
BUNDLED = {"champion": BUNDLED[STRONGEST], **BUNDLED}
