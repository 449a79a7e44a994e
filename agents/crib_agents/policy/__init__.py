"""Trained policies: the network, the policy file, and the bundled weights. Playing one needs no torch."""

from pathlib import Path

# Each keeps its name for ever. `champion` is another name for the latest.
CHAMPIONS = ("champion-1", "champion-2")
BUNDLED = {name: Path(__file__).with_name("bundled") / f"{name}.safetensors" for name in CHAMPIONS}
BUNDLED = {"champion": BUNDLED[CHAMPIONS[-1]], **BUNDLED}
