"""`crib bot`"""

import sys
import zlib
from contextlib import closing
from typing import Annotated

import typer

from crib_agents.cli.options import TrustOption
from crib_agents.players.program import MAX_LINE, read_request, reply_for
from crib_agents.players.specs import KINDS, load
from crib_env.agent import rules_for
from crib_env.errors import CribError


def command(
    agent: Annotated[str, typer.Argument(help=KINDS)],
    trust_pickle: TrustOption = False,
) -> None:
    """Answer bot protocol requests, one a line, until standard input ends."""
    with closing(load(agent, trust_pickle=trust_pickle)) as player:
        for number, line in enumerate(iter(lambda: sys.stdin.buffer.readline(MAX_LINE + 1), b""), 1):
            if not line.strip():
                continue
            try:
                view, allowed = read_request(line, rules_for([player]))
            except CribError as error:
                raise CribError(f"Standard input, line {number}: {error}") from None
            key = zlib.crc32(view.to_core().tobytes())  # so that a position always gets the same answer
            print(reply_for(view.ask(player, key), allowed), flush=True)
