"""The `crib` command. Each subcommand is the function of its name, in the module of its subject.

It parses its flags, calls the public function of that name, and prints the result. Only the module of the
subcommand that is run is imported, so no command pays for the libraries of another subject.
"""

import atexit
import codecs
import gc
import io
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from importlib import import_module
from typing import Any

import typer

COMMANDS = {  # each one's module, and its line in the help
    "train": ("research", "Train an agent from a config file."),
    "sweep": ("research", "Train a grid of settings over seeds, and compare them."),
    "evaluate": ("matches", "Measure an agent's win and skunk rates."),
    "benchmark": ("matches", "Score an agent by the frozen protocol."),
    "tournament": ("matches", "Rate several agents in a round robin."),
    "exploit": ("research", "Measure how far an agent is from perfect play."),
    "solve": ("research", "Find the equilibrium of the play."),
    "export": ("research", "Write an agent as an ONNX file, which runs anywhere."),
    "play": ("playing", "Play against an agent, in the terminal or the browser."),
    "advise": ("playing", "Compare the moves in a position."),
    "review": ("playing", "Go over the decisions of a recorded game."),
    "enter": ("playing", "Record a game that was played over the board."),
    "chart": ("playing", "Print and plot the tables that players study."),
    "count": ("count", "Count a hand or a crib."),
    "replay": ("records", "Check game records and work out their scores."),
    "bot": ("records", "Serve an agent over the bot protocol."),
}
USER_ERROR = 2
_SPELLED = dict(zip("♣♦♥♠–−—×·’", "CDHS---x.'", strict=True)) | {"±": "+-", "…": "...", "→": "->"}


def main(argv: Sequence[str] | None = None) -> None:
    """Run `crib` and exit. A user's mistake prints one message, and exits with status 2."""
    args = list(sys.argv[1:] if argv is None else argv)
    chosen = args[0] if args else None
    _spell_out_signs()
    try:
        with _quick_imports() if argv is None else nullcontext():
            from crib_env.errors import CribError

            if chosen in COMMANDS and argv is None:
                _announce_compiling()
            app = _app(chosen)
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                app(args, prog_name="crib")
        except (CribError, OSError) as error:
            _fail(str(error))
    except MemoryError:
        _fail("Out of memory. Ask for less at once, or close other programs.")
    except ModuleNotFoundError as error:
        _fail(
            f"This needs {str(error.name).partition('.')[0]}, which is not installed. "
            "To complete a light install, run `pip install .` in the clone of cribbage-rl."
        )


def _fail(message: str) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(USER_ERROR)


def _app(chosen: str | None) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
        help="Train, measure and play cribbage agents. Each command has its own --help.",
    )
    app.callback(invoke_without_command=True)(_version)
    for name, (module, summary) in COMMANDS.items():
        function = getattr(import_module(f"{__name__}.{module}"), name) if name == chosen else _listed
        app.command(name, short_help=summary)(function)
    return app


def _version(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    if version:
        from crib_env import __version__

        print(f"cribbage-rl {__version__}")
        raise typer.Exit


def _listed() -> None:
    """Stands in the help for a command whose module has not been imported."""
    raise typer.BadParameter("Put the command first, as in: crib count --help")


@contextmanager
def _quick_imports() -> Iterator[None]:
    """Speed up the imports in the body. It changes global settings, so only the `crib` program uses it."""
    # The arrays here are small, so threads cost more than they save. NumPy reads these as it is imported.
    for library in ("OPENBLAS", "OMP", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    # Numba makes many objects that live as long as the process. Searching them for garbage, as they are made
    # and again at exit, would take a quarter of a short command's time.
    gc.disable()
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _announce_compiling() -> None:
    """Say once, on standard error, why the first run is slow."""
    from crib_env.jit import on_compile

    @cache
    def say_once() -> None:
        print("Compiling, which can take half a minute. Later runs start at once.", file=sys.stderr)

    on_compile(say_once)


def _spell_out_signs() -> None:
    """Where the output's encoding lacks a sign, print its letters: 5H for the five of hearts."""
    for stream, otherwise in ((sys.stdout, "replace"), (sys.stderr, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            codecs.register_error(f"crib.spell_or_{otherwise}", partial(_spell, otherwise))
            stream.reconfigure(errors=f"crib.spell_or_{otherwise}")


def _spell(otherwise: str, error: Any) -> tuple[str, int]:
    sign = error.object[error.start]
    return _SPELLED.get(sign) or sign.encode("ascii", otherwise).decode(), error.start + 1


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """Print a Python warning as one line, without the source location, which means nothing to a user."""
    from crib_agents.players import printable

    print(f"Warning: {printable(' '.join(str(message).splitlines()))}", file=sys.stderr, flush=True)
