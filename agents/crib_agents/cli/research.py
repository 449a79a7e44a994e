"""The commands that make agents and probe them: train, sweep, exploit, solve and export."""

from contextlib import closing
from pathlib import Path
from typing import Any

from typer import Argument, Context

import crib_agents
from crib_agents.arena.outputs import status_line
from crib_agents.cli import flags
from crib_agents.cli.flags import AGENT_KINDS, keywords, option, print_json, stoppable, whole
from crib_agents.exploiter import PRECISION
from crib_agents.exploiter.report import exploit_document, print_exploit
from crib_agents.players.specs import MAX_WORKERS, TIMEOUT
from crib_agents.process import end_with_torchrun, is_first_rank, say, world_size
from crib_agents.solver.solution import TARGET, cache_file, solution_of
from crib_agents.training.config_file import flag_value, typed
from crib_agents.training.folder import TrainingFolder
from crib_env.cards import RANKS
from crib_env.envs.play_game import PlayGame
from crib_env.errors import CribError

ADVISE_SAMPLES = 2048  # in the commands that `crib exploit` suggests


def train(
    config: str = Argument(help="A YAML file, or the name of a bundled one, such as quick."),
    out: Path | None = option("--out DIR", "The run folder; by default runs/ and the config's name."),
    seed: int | None = flags.seed(None),
    overrides: list[str] | None = option("--set KEY=VALUE", "Change a setting: ppo.entropy=0.02."),
    resume: bool = option("--resume", "Go on from the last checkpoint, if any. More steps extend the run."),
    trust_pickle: bool = flags.TRUST,
    as_json: bool = flags.JSON,
) -> None:
    """Train an agent, and write it to DIR/policy.safetensors."""
    end_with_torchrun()
    with stoppable(say):
        agent = crib_agents.train(
            config, out, seed=seed, set=overrides, resume=resume, trust_pickle=trust_pickle
        )
    if not is_first_rank():
        return
    run = TrainingFolder(Path(agent.name))
    steps, before = run.read_config().total_steps(world_size()), run.steps_before()
    if as_json:
        print_json({"policy": str(run.policy), "steps": steps} | ({"steps_before": before} if before else {}))
    else:
        after = f", after the {before:,} that it started from" if before else ""
        print(f"Trained for {steps:,} steps{after}. The policy is {run.policy}")


def sweep(
    context: Context,
    config: str = Argument(help="A sweep file, or a training config such as quick."),
    grid: list[str] | None = option("--grid KEY=A,B", "Try each value. Several of these are crossed."),
    overrides: list[str] | None = option("--set KEY=VALUE", "Change a setting in every run."),
    seeds: str | None = option("--seeds N", "Seeds 1 to N, or a list such as 4,5,6.  [default: 3]"),
    seconds: float | None = option("--seconds S", "Give each run the steps that fit in S processor seconds."),
    opponents: list[str] | None = option("--opponent AGENT", "Score against each.  [default: champion-1]"),
    games: int | None = option("--games N", "Games for each result.  [default: 10000]", parser=whole(1)),
    curve_games: int | None = option(
        "--curve-games N", "Games for each point of a curve; 0 for none.  [default: 2000]", parser=whole(0)
    ),
    equilibrium: bool = option("--equilibrium", "Also score the pegging by its loss to the equilibrium."),
    out: Path | None = option("--out DIR", "The sweep's folder; by default runs/NAME-sweep."),
    workers: int | None = option(
        "--workers N", "Runs at a time; by default all that fit.", parser=whole(1, MAX_WORKERS)
    ),
    trust_pickle: bool = flags.TRUST,
    as_json: bool = flags.JSON,
) -> None:
    """Train each setting once for each seed, and compare them. The same command goes on after a stop.

    \b
    crib sweep quick --grid ppo.learning_rate=1e-3,3e-3 --grid network.width=64,128 --seeds 5
    """
    options = keywords(context, "overrides", opponents=opponents, equilibrium=equilibrium or None)
    options["grid"] = _pairs("--grid", grid, listed=True)
    options["set"] = _pairs("--set", overrides, listed=False)
    options["seeds"] = None if seeds is None else _value("--seeds", seeds, listed=False)
    with stoppable(say, lambda: "Stopped, and saved. The same command goes on from here.") as progress:
        result = crib_agents.sweep(**options, progress=progress)
    if as_json:
        print_json(result.to_json())
    else:
        print(f"{result!r}\nThe tables and figures are in {result.folder / 'report'}")
    if result.failures:
        raise CribError("The runs that failed are left out. The warnings above say why.")


def _pairs(flag: str, texts: list[str] | None, *, listed: bool) -> dict[str, Any] | None:
    pairs = {}
    for text in texts or ():
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals):
            raise CribError(
                f"{flag} {text:.100}: write key=value, such as {flag} steps=1e6{',2e6' * listed}."
            )
        if listed and key in pairs:
            raise CribError(f"{flag} names {key} twice. List its values once, with commas.")
        pairs[key] = _value(f"{flag} {text:.100}", value, listed=listed)
    return pairs or None


def _value(place: str, text: str, *, listed: bool) -> Any:
    return typed(flag_value(f"[{text}]" if listed else text, place))


def exploit(
    agent: str = Argument(help=AGENT_KINDS),
    precision: float = option(
        "--precision P",
        "Know the win rate to about ±P; every sample is sized to match. The default asks the agent "
        "for about 10 million moves. For a slow one try 0.1, which asks for about 130,000.",
        PRECISION,
    ),
    seed: int = flags.seed(0),
    rules: str | None = option("--rules RULES", flags.RULES.help),  # as typed, for the suggested commands
    ranks: str = option("--ranks RANKS", "The pack for the figures of the play.", RANKS),
    as_json: bool = flags.JSON,
    trust_pickle: bool = flags.TRUST,
    timeout: float = flags.timeout(TIMEOUT),
) -> None:
    """Measure what an agent's pegging loses to perfect play, and how often an exploiter beats it."""
    with closing(crib_agents.load(agent, trust_pickle=trust_pickle, timeout=timeout)) as player:
        result = crib_agents.exploit(
            player, precision=precision, seed=seed, rules=flags.parse_rules(rules), ranks=ranks, progress=True
        )
    for_advise = ["--agent", agent, "--against", agent, "--samples", str(ADVISE_SAMPLES)]
    for_advise += [] if rules is None else ["--rules", rules]
    for_advise += ["--trust-pickle"] if trust_pickle else []
    if as_json:
        print_json(exploit_document(result, for_advise) | {"precision": precision, "seed": seed})
    else:
        print_exploit(result, for_advise)


def solve(
    target: float = option("--target POINTS", "Stop at this exploitability, in points a deal.", TARGET),
    ranks: str = option("--ranks RANKS", "The ranks in the pack.", RANKS),
    hands: str = option("--hands HOW", "kept, as sound players keep them; or uniform, as dealt.", "kept"),
    again: bool = option("--again", "Solve even if a solution is cached."),
    as_json: bool = flags.JSON,
) -> None:
    """Find the equilibrium of the play, prove it with exact best responses, and cache it."""
    game = PlayGame(ranks, hands)
    with status_line() as progress:
        solution = solution_of(game, target, again=again, must_keep=True, progress=progress)
    path = cache_file(game)
    if as_json:
        print_json({**solution.figures(), "ranks": game.ranks, "hands": game.hands, "file": str(path)})
        return
    print(f"With perfect play, the dealer outpegs the pone by {solution.dealer_net:.3f} points a deal.")
    print(
        f"After {solution.iterations} iterations, an exact best response gains "
        f"{solution.exploitability:.5f} points a deal from the solution."
    )
    print(f"It is kept in {path} ({path.stat().st_size / 1e6:.1f} MB).")


def export(
    agent: str = Argument(
        help="A network: a bundled agent, a policy file, a run folder, an sb3-contrib .zip, "
        "or module:attribute for a wrapped module."
    ),
    file: Path = Argument(metavar="FILE.onnx", help="The file to write."),
    force: bool = flags.FORCE,
    trust_pickle: bool = flags.TRUST,
) -> None:
    """Write an agent as an ONNX graph, which gives the probabilities of its moves without this package."""
    from crib_agents.exporter import write_onnx  # unlike `export`, it tells how the check went

    written = write_onnx(agent, file, trust_pickle, force)
    print(f"Wrote {file} ({written.size / 1e6:.2f} MB), having checked it on {written.views:,} views.")
    print(f"Its probabilities differ from the agent's by at most {written.error:.1g}.")
    how = "draw a move from them" if written.mixes else "take the likeliest move"
    print(f"Its input is the {written.input}. To play as the agent does, {how}.")
