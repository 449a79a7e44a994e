"""Trained policies: the network, the policy file, and the bundled weights. Playing one needs no torch."""

import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

CHAMPIONS = ("champion-1", "champion-2", "champion-3", "champion-4")  # each keeps its name for ever
STRONGEST = "champion-4"  # what the name `champion` means in this release
BUNDLED = {name: Path(__file__).with_name("bundled") / f"{name}.safetensors" for name in CHAMPIONS}
BUNDLED = {"champion": BUNDLED[STRONGEST], **BUNDLED}


# JOINED
# Where a training run keeps each of its files. Nothing else knows their names.
if TYPE_CHECKING:
    from crib_env.rules import Rules

_RULES = re.compile(r"^rules:[^*\n]*(\n [^*\n]*)*$", re.MULTILINE)  # in config.yaml, which has no aliases (*)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.about = path / "run.json"
        self.request = path / "request.json"
        self.policy = path / "policy.safetensors"  # written last, so it marks a finished run
        self.checkpoints = path / "checkpoints"
        self.stopped = self.checkpoints / "stopped.safetensors"  # the policy, while the run is stopped
        self.state = self.checkpoints / "resume.safetensors"
        self.state_before = self.checkpoints / "resume.previous"
        self.timing = path / "timing.json"
        self.scores = path / "scores.json"  # a sweep's
        self.curves = path / "tensorboard"
        self.lock = path / ".lock"
        self.holder = path / ".holder"  # which process has the lock

    @property
    def result(self) -> Path:
        """The policy that the folder stands for: that of a finished run, or of one that was stopped."""
        return self.stopped if self.stopped.is_file() and not self.policy.is_file() else self.policy

    def stage(self, steps: int) -> Path:
        """The policy as it was after `steps`."""
        return self.checkpoints / f"step-{steps:012d}.safetensors"

    def stages(self) -> dict[int, Path]:
        """The policy file of each checkpoint, by its steps, in rising order."""
        files = sorted(self.checkpoints.glob(f"step-{'[0-9]' * 12}.safetensors"))
        return {int(file.stem.removeprefix("step-")): file for file in files}

    def contents(self) -> list[Path]:
        """The files that show that a run is here."""
        files = (
            self.config,
            self.policy,
            self.state,
            self.state_before,
            self.about,
            self.timing,
            *self.checkpoints.glob("step-*"),
        )
        found = [file for file in files if file.exists()]
        # Our own request.json is written first, and by itself it is no run. Anyone else's must be kept.
        return found + [
            file for file in [self.request] if file.is_file() and b'"bundled"' not in file.read_bytes()
        ]


def rules_of_run(policy: Path) -> "Rules | None":
    """The rules in the config of the run whose result or stage this file is, if there is such a run."""
    import yaml  # every command imports this module, and few need these

    from crib_env.files import read_text
    from crib_env.rules import get_rules

    policy = policy.resolve()
    for run in map(RunFolder, policy.parents[:2]):
        if policy == run.policy or policy in run.stages().values():
            with suppress(ValueError, RecursionError, yaml.YAMLError):  # the policy opens without its config
                if found := _RULES.search(read_text(run.config, 1 << 20)):
                    return get_rules(yaml.safe_load(found[0])["rules"])
    return None
