"""Trained policies: the network, the policy file, and the bundled weights. Playing one needs no torch."""

from pathlib import Path

BUNDLED = {path.stem: path for path in sorted(Path(__file__).with_name("bundled").glob("*.safetensors"))}
