"""The cause of one move's lead over another, in deals whose cause is plain."""

import numpy as np
import pytest
from positions import in_the_play

from crib_agents.rollouts import RolloutEvaluator
from crib_agents.rollouts.playouts import ENDING, counts_out, effects, mean, pegs_out
from crib_env import SeatView
from crib_env.agent import Baseline
from crib_env.core.actions import masks_of
from crib_env.statistics.board import NO_SKUNK, WINS, measured_results


def ending(**fields):
    found = np.zeros(1, ENDING)
    for name, value in (
        {"weight": 1, "pegging": 2, "their_pegging": 2, "hand": 6, "crib": 4} | fields
    ).items():
        found[name] = value
    return found


@pytest.mark.parametrize(
    ("shared", "better", "result", "cause"),
    [
        ({"need": 60, "their_need": 60}, {"hand": 9, "crib": 5}, WINS, "hand"),
        ({"need": 60, "their_need": 60}, {"hand": 7, "crib": 0}, WINS, "crib"),
        ({"need": 60, "their_need": 60}, {"pegging": 4, "their_pegging": 1}, WINS, "pegging"),
        # The pone counts out, so the dealer's hand and crib are never counted.
        (
            {"need": 3, "their_need": 3, "their_hand": 8, "dealer": 1},
            {"pegging": 3, "hand": 20},
            WINS,
            "pegging out",
        ),
        ({"need": 8, "their_need": 2}, {"their_pegging": 1, "crib": 0}, WINS, "their pegging out"),
        ({"need": 9, "their_need": 5, "their_hand": 8}, {"hand": 7, "crib": 0}, WINS, "hand"),
        # They peg out either way, but one more point escapes the skunk.
        ({"need": 33, "their_need": 2}, {"pegging": 3, "hand": 20}, NO_SKUNK, "pegging"),
    ],
)
def test_the_cause_is_the_part_that_changes_the_result(shared, better, result, cause):
    found = effects(ending(**shared | better), ending(**shared), measured_results()[result])
    assert max(found, key=found.get) == cause
    assert shared["their_need"] > 10 or found[cause] == sum(found.values()) == 1


@pytest.mark.parametrize(
    "view",
    [
        in_the_play("3D 5S 6D", "opp 2D, me TH, opp 8C", True, 117, 119),
        SeatView.build("2C 5D 5H 6S JC QD", dealer=False, my_score=120, opp_score=119),
    ],
)
def test_the_ways_to_go_out_add_up_to_the_chance_that_the_engine_found(view):
    """A board on which only going out in this deal has any worth."""
    board, player = np.zeros_like(measured_results()), Baseline("greedy")
    board[:, :, 0] = 1
    legal = masks_of(view.to_core())
    found, endings = RolloutEvaluator(player, player, board, 1024).trace(view.to_core(), legal)
    ways = [mean(each, pegs_out(each)[0] | counts_out(each)[0]) for each in endings.T]
    # A discard's estimate also has the starter's luck taken out.
    assert ways == pytest.approx(found.values().values[legal], abs=0.02 if view.discarding else 1e-6)
