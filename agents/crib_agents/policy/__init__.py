"""Trained policies: the network, the policy file, and the bundled weights. Playing one needs no torch."""

from pathlib import Path

CHAMPIONS = ("champion-1", "champion-2", "champion-3", "champion-4")  # each keeps its name for ever
STRONGEST = "champion-4"  # what the name `champion` means in this release
BUNDLED = {name: Path(__file__).with_name("bundled") / f"{name}.safetensors" for name in CHAMPIONS}
BUNDLED = {"champion": BUNDLED[STRONGEST], **BUNDLED}


class RunFolder:
    """Where a training run keeps each of its files. Nothing else knows their names."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.about = path / "run.json"
        self.request = path / "request.json"
        self.policy = path / "policy.safetensors"  # written last, so it marks a finished run
        self.checkpoints = path / "checkpoints"
        self.start = self.checkpoints / "start.safetensors"  # the policy that a fine-tune began with
        self.stopped = self.checkpoints / "stopped.safetensors"  # the policy, while the run is stopped
        self.state = self.checkpoints / "resume.safetensors"
        self.state_before = self.checkpoints / "resume.previous"
        self.timing = path / "timing.json"
        self.scores = path / "scores.json"  # a sweep's
        self.curves = path / "tensorboard"
        self.lock = path / ".lock"
        self.holder = path / ".holder"  # which process has the lock

    @property
    def has_begun(self) -> bool:
        return self.config.is_file()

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
        files = [self.config, self.policy, self.state, self.state_before, self.about, self.timing]
        # Our own request.json is written first, and by itself it is no run. Anyone else's must be kept.
        foreign = self.request.is_file() and b'"bundled"' not in self.request.read_bytes()
        found = [file for file in files if file.exists()] + list(self.checkpoints.glob("step-*"))
        return [*found, self.request] if foreign else found
