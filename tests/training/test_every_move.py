"""The learner that values every legal move."""

import copy
import signal

import numpy as np
import pytest
import ranks
import torch
from runs import results, tiny, train

import crib_agents
from crib_agents.policy.tables.encoding import point_worths
from crib_agents.training import every_move, vine
from crib_agents.training.distributed import ProcessGroup
from crib_agents.training.every_move import MEAN_PENALTY, EveryMoveLearner, LearnerAgent, Minibatch, losses
from crib_env import CribError
from crib_env.agent import Baseline
from crib_env.core.actions import masks_of
from crib_env.statistics.board import game_value

EVERY_MOVE = ("signal.kind=every_move", "network.kind=tables", "league.both_seats=true", "ppo.entropy=0.3")
HEURISTIC = Baseline("heuristic")
GAMES, STEPS = 1024, 5


def learner_of(*changes):
    fixed = {name: Baseline(name) for name in ("greedy", "random")}
    learner = EveryMoveLearner(tiny(*EVERY_MOVE, *changes), fixed, ProcessGroup(), torch.device("cpu"))
    learner.games.face(
        learner.league.opponents(learner.policy, 0, np.random.default_rng(0)), learner.league.choice
    )
    return learner


def heuristics_outputs(views):
    """Its move leads by so little that no other is passed over for a play-out."""
    return 1e-9 * np.eye(28, dtype=np.float32)[HEURISTIC.act(views, np.zeros(len(views)))]


@pytest.fixture
def judged(monkeypatch):
    """Main lines, their targets and the games that they began from. The learner plays as the heuristic."""
    monkeypatch.setattr(LearnerAgent, "outputs", lambda _, views: heuristics_outputs(views))
    monkeypatch.setattr(every_move, "STRAY", 0)

    def judge(*changes, discards=15):
        learner = learner_of(
            f"env.games={GAMES}", f"ppo.rollout_steps={STEPS}", "opponents={greedy: 1}", *changes
        )
        games, player = copy.deepcopy(learner.games), LearnerAgent(learner, 1e-12)
        learner._outputs = lambda *_: heuristics_outputs(learner.games.views)
        lines = learner._play(player, np.random.default_rng(0))
        before = learner.games.slots.tobytes()
        targets = vine.value_moves(lines, learner.games, player, learner.board, discards, 0)
        assert learner.games.slots.tobytes() == before  # play-outs leave the games alone
        return lines, targets, games, learner

    return judge


def really_earned(games, actions, board):
    """The value to the seat on turn at the end of each game's deal, if it takes `actions` and plays on."""
    games, seats, earned = copy.deepcopy(games), games.seats(), np.full(len(actions), np.nan)
    while np.isnan(earned).any():
        after = games.play(actions)
        for i in np.flatnonzero(after["done"] & np.isnan(earned)):
            earned[i] = game_value(after["game"][i], board[0], seats[i], False)
        actions = HEURISTIC.act(games.views, np.zeros(len(actions)))
    return earned


def test_just_the_legal_moves_have_values_and_few_discards_are_played_out(judged):
    lines, targets, *_ = judged(discards=3)
    masks = masks_of(lines.views.ravel()).reshape(targets.trust.shape)
    discarding = masks[..., 0]
    assert 0 < discarding.sum() < discarding.size and np.array_equal(targets.trust > 0, masks)
    assert np.array_equal(targets.trust[~discarding] == 1, masks[~discarding])
    assert (targets.trust[discarding, :15] > 0).all() and (
        (targets.trust[discarding] == 1).sum(axis=1) == 3
    ).all()
    assert (np.take_along_axis(targets.trust, lines.actions[..., None], 2) == 1).all()


def test_a_discard_that_is_far_behind_is_seldom_valued(judged):
    lines, whole, _, learner = judged(discards=1)
    made = np.eye(28, dtype=bool)[lines.actions]
    lines = lines._replace(outputs=np.where(made, 0, lines.outputs - 50).astype(np.float32))
    few = vine.value_moves(lines, learner.games, LearnerAgent(learner, 1e-12), learner.board, 1, 0)
    others = (whole.trust > 0) & ~made & (lines.actions < 15)[..., None]
    assert (few.trust[others] > 0).mean() == pytest.approx(vine.LEAST_VALUED, abs=0.01)
    valued = others & (few.trust > 0)
    np.testing.assert_allclose(few.values[valued], whole.values[valued], atol=1e-3)


@pytest.mark.parametrize("opponents", ["{greedy: 1}", "{self: 1}"])
@pytest.mark.parametrize("late_starts", [0, 1])
def test_a_moves_value_is_what_it_earns(judged, opponents, late_starts):
    lines, targets, games, learner = judged(f"opponents={opponents}", f"env.late_starts={late_starts}")
    rows, board = np.arange(GAMES), learner.games.reward_stats
    for step in range(STEPS):
        made, other = lines.actions[step], 27 - games.masks[:, ::-1].argmax(axis=1)
        earned = really_earned(games, other, board) - really_earned(games, made, board)
        worths = point_worths(games.views, *learner.board.constants.values())
        said = (targets.values[step, rows, other] - targets.values[step, rows, made]) * worths
        valued, card = targets.trust[step, rows, other] == 1, made >= 15
        np.testing.assert_allclose(said[valued & card], earned[valued & card], atol=1e-5)
        if (~card).sum() > 500:  # a discard's value has the same mean, and less of the starter's luck
            luck = earned[~card] - said[~card]
            assert abs(luck.mean()) < 4 * luck.std() / len(luck) ** 0.5
            assert said[~card].std() < earned[~card].std()
        games.play(made)


def test_a_discards_value_follows_what_it_earns(judged):
    lines, targets, games, learner = judged("env.late_starts=0")
    board, worths = learner.games.reward_stats, point_worths(games.views, *learner.board.constants.values())
    earned = really_earned(games, np.full(GAMES, 0), board) - really_earned(games, np.full(GAMES, 14), board)
    said = (targets.values[0, :, 0] - targets.values[0, :, 14]) * worths
    assert (lines.actions[0] < 15).all() and np.corrcoef(earned, said)[0, 1] > 0.6
    assert said @ earned / (said @ said) == pytest.approx(1, abs=0.1)


def test_play_outs_end_on_the_board_values_that_the_games_were_given(judged):
    (lines, solved, *_), (again, measured, *_) = (
        judged("env.late_starts=1", f"env.board={board}") for board in ("solved", "measured")
    )
    assert np.array_equal(lines.actions, again.actions)
    assert np.abs(solved.values - measured.values).max() > 0.5


def minibatch(error):
    """Random decisions, whose values are the outputs plus a constant and about `error`. Outputs are level."""
    rng = np.random.default_rng(0)
    outputs, legal = rng.normal(size=(32, 28)), (rng.random((32, 28)) < 0.3) | (np.arange(28) < 2)
    trust = legal * np.where(rng.random((32, 28)) < 0.5, 1, 0.3)
    outputs -= np.average(outputs, 1, trust, keepdims=True)
    values = outputs + 5 + error * rng.normal(size=outputs.shape)
    return Minibatch(*map(torch.as_tensor, (outputs, values, trust, rng.random(32))))


def gradient(loss_of, outputs):
    outputs = outputs.clone().requires_grad_()
    return torch.autograd.grad(loss_of(outputs), outputs)[0]


@pytest.mark.parametrize("error", [0.0, 0.1])
def test_the_gradient_vanishes_just_where_the_outputs_are_the_values(error):
    batch = minibatch(error)
    steepest = gradient(lambda z: losses(z, batch, 0.3, 0.2).total(0.25), batch.old_outputs).abs().max()
    assert steepest > 1e-3 if error else steepest < 1e-9


def test_outputs_that_have_drifted_together_are_drawn_back():
    batch = minibatch(0.0)
    slopes = gradient(lambda z: losses(z, batch, 0.3, 0.2).total(0.25), batch.old_outputs + 100)
    assert (slopes[batch.trust > 0] > 0).all()


def test_the_first_gradient_is_that_of_the_documented_formula():
    batch = minibatch(1.0)
    batch = batch._replace(trust=(batch.trust > 0).double())

    def formula(outputs):
        total = 0
        for z, q, trust, weight in zip(outputs, *batch[1:], strict=True):
            z, q = z[trust > 0], q[trust > 0]
            p, errors = (z / 0.3).softmax(0), z - q
            squares = ((errors - errors.mean()) ** 2).sum() + MEAN_PENALTY * z.mean() ** 2
            total += weight * (-p @ q + 0.3 * p @ p.log() + 0.25 * squares)
        return total / len(outputs)

    ours = gradient(lambda z: losses(z, batch, 0.3, 0.2).total(0.25), batch.old_outputs)
    torch.testing.assert_close(ours, gradient(formula, batch.old_outputs))


def test_a_move_that_has_gained_more_than_the_clip_range_is_pushed_no_further():
    old, values = torch.zeros(1, 2), torch.tensor([[2.0, 0.0]])
    batch = Minibatch(old, values, torch.ones(1, 2), torch.ones(1))
    near, far = (gradient(lambda z: losses(z, batch, 1, 0.2)[0], step * values) for step in (0.05, 0.5))
    assert near[0, 0] < 0 and not far.any()


@pytest.mark.parametrize(
    ("kind", "observation"),
    [("tables", "cards"), ("afterstate", "features"), ("afterstate", "cards"), ("scoring", "cards")],
)
@pytest.mark.slow
def test_a_few_updates_beat_random_play_and_give_a_policy_that_mixes(tmp_path, kind, observation):
    changes = ("steps=12288", "env.games=128", "network.width=16", "ppo.learning_rate=0.02")
    quiet = ("checkpoint_seconds=100", "evaluation={times: 1, games: 0, rival_games: 0}")
    train(
        tiny(*EVERY_MOVE, *changes, *quiet, f"env.observation={observation}", f"network.kind={kind}"),
        tmp_path,
    )
    agent = crib_agents.load(tmp_path)
    assert agent.policy.temperature == 0.02
    assert crib_agents.evaluate(agent, "random", games=200).win_rate > 0.8


@pytest.mark.parametrize("more", [("env.board=learned",), ("network.kind=scoring", "env.observation=cards")])
@pytest.mark.slow
def test_a_run_resumes_exactly_on_any_number_of_threads(tmp_path, monkeypatch, more):
    monkeypatch.setattr(every_move, "PART", 16)  # which makes four parts
    changes = (*EVERY_MOVE, "steps=512", "ppo.epochs=2", *more)
    train(tiny(*changes), tmp_path / "whole")

    def stop(steps, _, figures):
        if steps == 256:
            signal.raise_signal(signal.SIGTERM)

    assert train(tiny(*changes, "env.threads=2"), tmp_path / "parts", watch=stop).steps == 256
    train(tiny(*changes, "env.threads=3"), tmp_path / "parts", resume=True)
    assert results(tmp_path / "parts") == results(tmp_path / "whole")


@pytest.mark.posix
@pytest.mark.slow
def test_two_ranks_play_their_own_games_and_keep_the_same_tables(tmp_path):
    with ranks.started(tmp_path, 2, ranks.save_three_updates_of_tables) as processes:
        statuses, errors = ranks.finish(processes)
    assert statuses == [0, 0], errors
    first, second = (dict(np.load(tmp_path / f"{rank}.npz")) for rank in range(2))
    assert (first.pop("streams") != second.pop("streams")).all() and first["card_rows.weight"].any()
    assert all(np.array_equal(first[name], second[name]) for name in first)


def test_the_play_outs_player_moves_as_the_policy_does():
    learner = learner_of("opponents={random: 1}")
    for _ in range(3):
        learner.update()
    agent = crib_agents.policy.agent.PolicyAgent(learner.policy())
    views, keys = learner.games.views.repeat(9), np.random.default_rng(0).integers(2**32, size=9 * 32)
    actions = LearnerAgent(learner, learner.temperature).act(views, keys)
    assert np.array_equal(actions, agent.sample(views, keys))
    assert (actions[::9] != actions[1::9]).any()  # each repeat draws with its own key


def test_only_every_move_learns_the_board_values():
    with pytest.raises(CribError, match="Only every_move learns"):
        tiny("env.board=learned")
