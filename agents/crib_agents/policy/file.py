"""The policy file: a network's weights, its inputs, any rule over its outputs, and its statistics."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from crib_agents.policy import RunFolder
from crib_agents.policy.adapter import OUTPUTS
from crib_agents.policy.legacy import INPUTS, RULES, CountOuts
from crib_agents.policy.legacy.afterstate import Afterstate
from crib_agents.policy.legacy.scoring import Scoring
from crib_agents.policy.network import Mlp, Network, UserNetwork
from crib_agents.policy.structured import Structured
from crib_agents.policy.tables import Tables
from crib_agents.policy.tensorfile import FileFormat, check_tensors, named, under
from crib_env.encoders import ENCODERS, FEATURES, Encoder
from crib_env.errors import CribError, within
from crib_env.files import PathLike, read_text
from crib_env.jit import Array
from crib_env.rules import Rules, get_rules, is_whole
from crib_env.statistics import ARRAY_SHAPES, Statistics, check_range, default_statistics

# The built-in networks, by the names that `network.kind` gives them.
# The actor and the critic share no weights. Layers whose names end in `out` start at zero.
NETWORKS: Mapping[str, type[Structured | Mlp | Afterstate | Scoring | Tables]] = {
    "tables": Tables,
    "structured": Structured,
    "mlp": Mlp,
    "afterstate": Afterstate,
    "scoring": Scoring,
}
MODULE = "module"  # the kind of a user's own network
MAX_WIDTH, MAX_DEPTH = 4096, 32


@dataclass(frozen=True)
class Policy:
    """All that a policy file holds. The policy plays for the stakes of its statistics.

    With a `temperature`, it draws its moves from softmax(outputs / temperature). Without one, the outputs are
    logits, and it makes the likeliest move.
    """

    network: Network
    weights: Mapping[str, Array]
    statistics: Statistics = field(default_factory=default_statistics)
    steps: int = 0
    temperature: float | None = None
    rule: CountOuts | None = None  # hand-written, and applied to the network's outputs
    rules: Rules | None = None  # of the game that it was trained for; without them, it plays under any

    @property
    def kind(self) -> str:
        return MODULE if isinstance(self.network, UserNetwork) else type(self.network).__name__.lower()

    @property
    def reading(self) -> str | None:
        """What its network returns, if that is a module that was wrapped."""
        return self.network.reading if isinstance(self.network, UserNetwork) else None

    def with_class(self, factory: type | None) -> "Policy":
        """The same policy of a user's network, made by this class."""
        assert isinstance(self.network, UserNetwork)
        return replace(self, network=replace(self.network, factory=factory))

    def to_bytes(self) -> bytes:
        header = {
            "network": self.kind,
            **shape_of(self.network),
            "rule": self.rule and self.rule.name,
            "temperature": self.temperature,
            "observation": self.network.encoder.name,
            "features": self.network.encoder.version,
            "stakes": self.statistics.stakes,
            "rules": self.rules and self.rules.to_json(),
            "steps": self.steps,
        }
        if "args" in header:  # the format has them as text
            header["args"] = json.dumps(header["args"], sort_keys=True)
        if self.reading:
            header["outputs"] = self.reading
        weights = named("weights", self.network.packed(self.weights))
        return POLICY.pack(header, weights | statistics_tensors(self.statistics))

    @classmethod
    def read(cls, path: PathLike) -> "Policy":
        header, tensors = POLICY.unpack(Path(path))
        newest = max(encoder.version for encoder in ENCODERS)
        if is_whole(header.get("features"), newest + 1, 10**9):
            raise CribError(
                f"{path} needs features of version {header['features']}, newer than {newest}. "
                "Upgrade cribbage-rl."
            )
        with within(f"{path} is damaged"):
            network = _network(header)
            try:
                weights = network.unpacked(under("weights", tensors))
            except (KeyError, ValueError, TypeError, IndexError) as error:
                raise CribError(f"its tables cannot be read ({error!r:.100}).") from None
            # Only its class knows the shapes of a user's network.
            check_tensors(weights, None if isinstance(network, UserNetwork) else network.weight_shapes())
            stakes = Rules(game_points=header.get("stakes", ())).game_points
            statistics = statistics_among(tensors).with_stakes(stakes)
            rules = None if header.get("rules") is None else get_rules(header["rules"])
        rule = RULES.get(header.get("rule", ""))
        return cls(network, weights, statistics, header["steps"], header.get("temperature"), rule, rules)


def built_in_network(kind: str, encoder: Encoder, width: int, depth: int, inputs: str | None) -> Network:
    """Only the `afterstate` network may name extra `inputs`."""
    if inputs is not None:
        return Afterstate(encoder, width, depth, INPUTS[inputs])
    return NETWORKS[kind](encoder, width, depth)


def shape_of(network: Network) -> dict[str, Any]:
    """The settings of a network besides its kind, under the keys that headers and configs use."""
    if isinstance(network, UserNetwork):
        return {"module": network.module, "args": dict(network.args)}
    extra = network.extra if isinstance(network, Afterstate) else None
    return {"width": network.width, "depth": network.depth, "inputs": extra and extra.name}


def _network(header: Mapping[str, Any]) -> Network:
    wanted = header.get("observation"), header.get("features")
    encoder = next((encoder for encoder in ENCODERS if (encoder.name, encoder.version) == wanted), None)
    depth, temperature = header.get("depth", 2), header.get("temperature")
    kind, inputs, rule = header.get("network"), header.get("inputs"), header.get("rule")
    of_user, args = kind == MODULE, _from_json(header.get("args"))
    sound = {
        "features": is_whole(header.get("features"), 1, 10**9),
        "network": kind in [*NETWORKS, MODULE],
        "observation": encoder is not None and kind != ("scoring" if encoder is FEATURES else "structured"),
        "width": of_user or is_whole(header.get("width"), 4, MAX_WIDTH),
        "module": not of_user or isinstance(header.get("module"), str),
        "args": not of_user or isinstance(args, dict),
        "outputs": header.get("outputs") in (None, *(OUTPUTS if of_user else ())),
        "depth": is_whole(depth, 1, MAX_DEPTH),
        "temperature": temperature is None
        or (type(temperature) in (int, float) and 1e-6 <= temperature <= 1e6),
        "inputs": inputs is None or (inputs in [*INPUTS] and kind == "afterstate" and encoder is FEATURES),
        "rule": rule is None or (rule in [*RULES] and encoder is FEATURES),
        "steps": is_whole(header.get("steps"), 0, 2**63),
    }
    for key, is_sound in sound.items():
        if not is_sound:
            raise CribError(f"its header gives {key} as {header.get(key)!r:.40}.")
    assert encoder is not None
    if of_user:
        return UserNetwork(encoder, module=header["module"], args=args, reading=header.get("outputs"))
    return built_in_network(header["network"], encoder, header["width"], depth, inputs)


def _from_json(text: Any) -> Any:
    with suppress(TypeError, ValueError, RecursionError):
        return json.loads(text)
    return None


def statistics_tensors(statistics: Statistics) -> dict[str, Array]:
    """As they are stored: in a policy file, a checkpoint, or a model file of their own."""
    return named("statistics", statistics.arrays)


def statistics_among(tensors: Mapping[str, Array]) -> Statistics:
    """Those in a file's tensors, checked. An error's message is worded to follow "FILE is damaged:"."""
    statistics = Statistics(under("statistics", tensors))
    check_tensors(statistics.arrays, ARRAY_SHAPES)
    check_range(statistics.arrays)
    return statistics


def model_file(statistics: Statistics) -> bytes:
    """For a config to name."""
    return MODEL.pack({}, statistics_tensors(statistics))


def read_model(path: PathLike) -> Statistics:
    _, tensors = MODEL.unpack(Path(path))
    with within(f"{path} is damaged"):
        return statistics_among(tensors)


def _rename_survey(header: dict[str, Any], tensors: dict[str, Array], path: Path) -> None:
    tensors |= named("statistics", under("survey", tensors))


def _state_the_extras(header: dict[str, Any], tensors: dict[str, Array], path: Path) -> None:
    if (header.get("network"), header.get("observation")) == ("afterstate", "features"):
        header |= {"inputs": "look_ahead", "rule": "count_outs"}


def _take_the_runs_rules(header: dict[str, Any], tensors: dict[str, Array], path: Path) -> None:
    """Those in the config of the run whose result or stage this file is. It opens without one, too."""
    path = path.resolve()
    for run in map(RunFolder, path.parents[:2]):
        if path == run.policy or path in run.stages().values():
            import yaml  # every command imports this module, and few need that

            with suppress(ValueError, RecursionError, yaml.YAMLError):
                # Only that key is read, and only if it has no alias (*), which could stand for a huge value.
                if found := re.search(r"(?m)^rules:[^*\n]*(\n [^*\n]*)*$", read_text(run.config, 1 << 20)):
                    header["rules"] = get_rules(yaml.safe_load(found[0])["rules"]).to_json()


_MIGRATIONS = {1: _rename_survey, 2: _state_the_extras, 4: _take_the_runs_rules}
POLICY = FileFormat("policy", 5, checksums_since=5, migrations=_MIGRATIONS)
MODEL = FileFormat("model", 3, checksums_since=3)  # earlier ones also hold tensors that are not read
