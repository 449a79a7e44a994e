"""The OpenSpiel games agree with our engine and our solver, and OpenSpiel's own algorithms run on them."""

import importlib
import pickle
import random
import sys
from collections import Counter

import gymnasium as gym
import naive_play as naive
import numpy as np
import pytest
from scipy.stats import chisquare

import crib_agents
from crib_agents.solver import exploitability
from crib_env import CribError, Game, IllegalMoveError, SeatView
from crib_env.cards import DECK, RANKS

pyspiel = pytest.importorskip("pyspiel")

from open_spiel.python import policy as policies  # noqa: E402
from open_spiel.python import rl_environment  # noqa: E402
from open_spiel.python.algorithms import exploitability as theirs  # noqa: E402
from open_spiel.python.algorithms import generate_playthrough, ismcts, mcts  # noqa: E402
from open_spiel.python.algorithms.best_response import BestResponsePolicy  # noqa: E402
from open_spiel.python.bots.uniform_random import UniformRandomBot  # noqa: E402

from crib_env.openspiel import to_agent, to_bot, to_policy  # noqa: E402

WHOLE, PLAY = "python_cribbage", "python_cribbage_pegging"
SINGLE_PRECISION = 1e-5  # of our solver's walk, for values of a few points
HEURISTIC = crib_agents.load("heuristic")


def walk(game, seed):
    """Each state of one random game. It is the same object, which moves on."""
    state, rng = game.new_initial_state(), random.Random(seed)
    while not state.is_terminal():
        yield state
        state.apply_action(rng.choice(state.legal_actions()))
    yield state


def after(game, *moves):
    """The state after moves that are named as OpenSpiel prints them."""
    state = game.new_initial_state()
    for move in moves:
        state.apply_action(state.string_to_action(move))
    return state


def deal(cards):
    return [f"Deal {card}" for card in cards.split()]


def known(state, player):
    return state.information_state_string(player), state.information_state_tensor(player)


def sampler(seed=0):
    return pyspiel.UniformProbabilitySampler(seed, 0.0, 1.0)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        (WHOLE, {"rules": "short"}),
        (WHOLE, {"rules": "traditional", "target": 20, "reward": "game_points", "observation": "cards"}),
        (PLAY, {"ranks": "456", "hands": "uniform"}),
        (PLAY, {"ranks": "A789K"}),
    ],
)
def test_random_sim_test_passes(name, params):
    pyspiel.random_sim_test(pyspiel.load_game(name, params), num_sims=2, serialize=True, verbose=False)


@pytest.mark.parametrize("rules", ["short", "traditional"])
def test_a_game_goes_as_ours_does_on_the_same_cards(rules):
    ours = Game(rules, seed=3)
    state = after(
        pyspiel.load_game(WHOLE, {"rules": rules, "reward": "game_points"}), f"p{ours.dealer} deals first"
    )
    while ours.winner is None:
        if ours.phase == "deal":
            ours.deal()
        cards = ours.deals[-1]
        while state.is_chance_node():
            for card in (cards.starter,) if ours.phase == "play" else (*cards.hands[0], *cards.hands[1]):
                state.apply_action(DECK.index(card))
        seat, view = ours.to_act, ours.view(ours.to_act)
        assert state.current_player() == seat
        assert np.array_equal(
            HEURISTIC.probabilities(state.observation_tensor()), HEURISTIC.probabilities(view)
        )
        assert (
            f"score {view.my_score}-{view.opp_score}; hand {' '.join(view.hand)}"
            in state.observation_string()
        )
        state.apply_action(view.action_for(move := ours.ask(HEURISTIC, seat)))
        ours.move(seat, move if view.discarding else next(c for c in view.hand if c[0] == move[0][0]))
    assert state.is_terminal() and state.returns()[ours.winner] == ours.game_points == -min(state.returns())


@pytest.mark.parametrize("fives", ["5C 5S", "5S 5C"])
def test_of_two_cards_of_one_rank_the_one_dealt_first_is_laid_and_the_order_is_hidden(fives):
    def before_the_lead(fives):
        cards = deal(f"{fives} 7D 8D QC KC AC 2C 3C 4C QD KD")
        return after(game, "p1 deals first", *cards, "Discard QC KC", "Discard QD KD", "Deal 9H")

    game = pyspiel.load_game(WHOLE)
    state = before_the_lead(fives)
    assert all(known(state, player) == known(before_the_lead("5C 5S"), player) for player in range(2))
    state.apply_action(state.string_to_action("Lay 5"))
    assert f"played opp {fives[:2]}" in state.observation_string(1)


def test_the_information_state_recalls_earlier_deals_and_hides_the_opponents_cards():
    def states(recall, crib):
        game = pyspiel.load_game(WHOLE, {"recall": recall})
        moves = ["p0 deals first", *deal(f"AC AD 2C 2D 9C 9D 3C 3D 4C 4D {crib}"), "Discard 9C 9D"]
        moves += [f"Discard {crib}", "Deal 7S", *(f"Lay {rank}" for rank in "3A3A4242")]
        return after(game, *moves[:-1]), after(game, *moves, *deal(" ".join(DECK[:12])))

    (first, first_later), (second, second_later) = states("game", "QC KD"), states("game", "QD KC")
    assert known(first, 0) == known(second, 0)
    for one, other in ((known(first, 1), known(second, 1)), (known(first_later, 0), known(second_later, 0))):
        assert one[0] != other[0] and one[1] != other[1]
    assert known(states("deal", "QC KD")[1], 0) == (
        second_later.observation_string(),
        second_later.observation_tensor(),
    )


@pytest.mark.parametrize(
    ("name", "params", "games"), [(WHOLE, {"target": 30}, 3), (PLAY, {"ranks": "A5789K"}, 12)]
)
def test_a_resampled_state_looks_the_same_and_has_a_real_history(name, params, games):
    game, draw, changed = pyspiel.load_game(name, params), sampler(), []
    for state in (state for seed in range(games) for state in walk(game, seed) if not state.is_terminal()):
        for player in range(2):
            twin = state.resample_from_infostate(player, draw)
            assert known(twin, player) == known(state, player) and len(twin.history()) == len(state.history())
            changed.append(str(twin) != str(state))
    assert (
        np.mean(changed) > 0.5
    )  # nothing is hidden only before a player's cards are dealt, or once they are laid


def test_resampling_the_play_follows_the_chances_of_the_deal_and_the_goes():
    game, draw = pyspiel.load_game(PLAY, {"ranks": "A5TK"}), sampler()
    state = after(
        game, "Deal A5TK", "Deal 5TKK", "Lay K", "Lay K", "Lay 5"
    )  # the dealer can still lay a 5 on 25
    state.apply_action(RANKS.index("5"))
    state.apply_action(RANKS.index("A"))  # 31, so the dealer may yet hold anything
    stuck = after(game, "Deal A5TK", "Deal TTKK", "Lay K", "Lay K", "Lay 5")  # here the dealer says go
    for real, fits in (
        (state, lambda hand: {"5", "K"} <= set(hand)),
        (stuck, lambda hand: "K" in hand and set(hand) <= {"T", "K"}),
    ):
        dealt = after(game, "Deal A5TK")
        chances = {a: p for a, p in dealt.chance_outcomes() if fits(dealt.action_to_string(a)[5:])}
        drawn = Counter(real.resample_from_infostate(0, draw).history()[1] for _ in range(300))
        assert drawn.keys() <= chances.keys()
        expected = 300 * np.array(list(chances.values())) / sum(chances.values())
        assert chisquare([drawn[hand] for hand in chances], expected).pvalue > 0.001


def test_openspiel_finds_the_exploitability_that_we_do():
    game = pyspiel.load_game(PLAY, {"ranks": "78", "hands": "uniform"})
    ours = exploitability(naive.whimsical, ranks="78", hands="uniform")
    assert theirs.exploitability(game, to_policy(naive.whimsical, game)) == pytest.approx(
        ours, abs=SINGLE_PRECISION
    )


@pytest.mark.slow
def test_its_best_responses_net_what_ours_do_where_hands_are_hidden():
    """Two ranks hide nothing. With three, leaving out the moves that are never made keeps the walk short."""
    game = pyspiel.load_game(PLAY, {"ranks": "A5K"})
    policy = to_policy(naive.highest, game)

    class Pruned:
        def action_probabilities(self, state):
            return {action: p for action, p in policy.action_probabilities(state).items() if p}

    nets = [BestResponsePolicy(game, player, Pruned()).value(game.new_initial_state()) for player in range(2)]
    assert np.mean(nets) == pytest.approx(exploitability(naive.highest, ranks="A5K"), abs=SINGLE_PRECISION)


@pytest.mark.filterwarnings("error")
def test_an_agent_is_unchanged_by_the_trip_to_a_policy_and_back():
    game, champion = pyspiel.load_game(WHOLE, {"rules": "short"}), crib_agents.load("champion-1")
    back = pickle.loads(pickle.dumps(to_agent(to_policy(champion, game), game)))
    for state in (state for seed in range(2) for state in walk(game, seed) if state.is_player_node()):
        views = state.views(state.current_player())
        for player in range(2):
            built = game.state_of(views[0], 0, player)
            assert (built.current_player(), built.observation_tensor()) == (
                player,
                state.observation_tensor(),
            )
        assert np.allclose(back.act_probabilities(views), champion.act_probabilities(views))


def test_an_agent_in_the_play_game_is_not_told_the_other_hand():
    game = pyspiel.load_game(PLAY, {"ranks": "A2345"})
    one, other = (after(game, f"Deal {hand}", "Deal A245", "Lay 3") for hand in ("AAA3", "3555"))
    assert one.agent_views().tobytes() == other.agent_views().tobytes()
    chances = to_policy(crib_agents.load("random"), game).action_probabilities(one)
    assert chances == pytest.approx(dict.fromkeys([0, 1, 3, 4], 0.25))


@pytest.mark.parametrize(("name", "params"), [(WHOLE, {"target": 15, "recall": "deal"}), (PLAY, {})])
def test_is_mcts_plays_our_bot_there_and_our_agent_here(name, params):
    game, rng = pyspiel.load_game(name, params), np.random.RandomState(0)
    search, draw = (
        ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, rng), 2.0, 4, random_state=rng),
        sampler(),
    )
    search.set_resampler(lambda state, player: state.resample_from_infostate(player, draw))
    state = game.new_initial_state()
    returns = pyspiel.evaluate_bots(state, [search, to_bot(HEURISTIC, game, seed=0)], 0)
    assert state.is_terminal() and returns == state.returns()
    assert crib_agents.evaluate(to_agent(search, game), "greedy", games=2, rules={"target": 15}).games == 2


@pytest.mark.parametrize(
    "bot_for",
    [
        lambda game, player: UniformRandomBot(player, np.random.RandomState(0)),
        lambda game, player: pyspiel.make_uniform_random_bot(player, 0),
        lambda game, player: pyspiel.make_stateful_random_bot(game, player, 0),
    ],
    ids=["python", "compiled", "stateful"],
)
def test_a_bot_made_for_one_player_plays_the_whole_game_and_needs_a_partner_for_the_play(bot_for):
    whole, play = pyspiel.load_game(WHOLE, {"target": 15}), pyspiel.load_game(PLAY)
    pair = [bot_for(play, player) for player in range(2)]
    for agent in (*(to_agent(bot_for(whole, player), whole) for player in range(2)), to_agent(pair, play)):
        assert crib_agents.evaluate(agent, "random", games=2, rules={"target": 15}).games == 2
    for bot in pair:
        with pytest.raises(CribError, match="give to_agent a list"):
            to_agent(bot, play)


def test_the_compiled_searches_play_or_are_refused():
    game, rollouts = pyspiel.load_game(WHOLE, {"target": 9}), pyspiel.RandomRolloutEvaluator(1, 0)
    search = pyspiel.MCTSBot(game, rollouts, 2.0, 3, 10, False, 0, False)
    assert crib_agents.evaluate(to_agent(search, game), "random", games=2, rules={"target": 9}).games == 2
    with pytest.raises(CribError, match=r"Use open_spiel\.python"):
        to_agent(pyspiel.ISMCTSBot(0, rollouts, 2.0, 3), game)


def test_probabilities_that_sum_to_less_than_one_are_drawn_from_in_proportion():
    class Unmasked:
        """Like Deep CFR, it reads the legal entries of a softmax over all the actions."""

        def action_probabilities(self, state):
            return {action: np.float32((action + 1) / 406) for action in state.legal_actions()}

    view = SeatView.build("AS 2D 5H 5C 9S KD", dealer=True)
    chances = to_agent(Unmasked(), pyspiel.load_game(WHOLE)).probabilities(view)
    assert chances == pytest.approx([*np.arange(1, 16) / 120, *[0] * 13])


@pytest.mark.parametrize("name", [f"{WHOLE}(target=5)", f"{PLAY}(ranks=A5K)"])
def test_a_playthrough_runs_to_the_end(name):
    assert "IsTerminal() = True" in generate_playthrough.playthrough(name, None, seed=0)


def test_a_uniform_policy_is_the_random_agent_and_the_rl_environment_runs():
    game = pyspiel.load_game(WHOLE, {"target": 15})
    env, agent = rl_environment.Environment(game, seed=0), to_agent(policies.UniformRandomPolicy(game), game)
    step = env.reset()
    while not step.last():
        observation = env.get_state.observation_tensor()
        assert step.observations["info_state"][step.current_player()][: len(observation)] == observation
        assert np.allclose(
            agent.probabilities(observation), crib_agents.load("random").probabilities(observation)
        )
        step = env.step([int(agent.predict(observation)[0])])
    assert sorted(step.rewards) == [-1, 1]


@pytest.mark.parametrize("name", [WHOLE, PLAY])
def test_an_illegal_action_is_refused_and_a_pickled_state_plays_on(name):
    for state in walk(pyspiel.load_game(name, {"target": 9} if name == WHOLE else {"ranks": "456"}), 0):
        before = str(state), state.history()
        for action in (-2, 5000, next(a for a in range(60) if a not in state.legal_actions())):
            with pytest.raises(IllegalMoveError):
                state.apply_action(action)
        copy = pickle.loads(pickle.dumps(state))
        assert (str(copy), copy.history()) == before and copy.legal_actions() == state.legal_actions()


def test_mistakes_are_named():
    whole, play = pyspiel.load_game(WHOLE), pyspiel.load_game(PLAY, {"ranks": "A5K"})

    class Stubborn:
        def action_probabilities(self, state):
            state.information_state_string()
            return {27: 1.0}

    class Lost:
        def action_probabilities(self, state):
            return {}[state.current_player()]

    def match(policy, game, **options):
        return crib_agents.evaluate(to_agent(policy, game), games=2, **options)

    for message, mistake in {
        "Did you mean 'short'": lambda: pyspiel.load_game(WHOLE, {"rules": "shrot"}),
        "crib_agents.load": lambda: to_policy("champion", whole),
        "python_cribbage": lambda: to_bot(HEURISTIC, pyspiel.load_game("cribbage")),
        "policy or bot": lambda: to_agent(HEURISTIC, whole),
        "made for": lambda: to_agent(policies.UniformRandomPolicy(play), whole),
        "another game": lambda: to_policy(HEURISTIC, whole).action_probabilities(play.new_initial_state()),
        "two players": lambda: to_agent([Lost()], whole),
        r"failed as player 0 .* KeyError": lambda: to_agent(Lost(), whole),
        "same rules": lambda: match(policies.UniformRandomPolicy(whole), whole, rules="short"),
        "only the ranks A5K": lambda: match(policies.UniformRandomPolicy(play), play),
    }.items():
        with pytest.raises(CribError, match=message):
            mistake()
    with pytest.raises(CribError, match="lacks the earlier deals"):
        match(Stubborn(), whole)
    with pytest.raises(CribError, match="must choose"):
        match(Stubborn(), pyspiel.load_game(WHOLE, {"recall": "deal"}))


def test_without_openspiel_the_import_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    monkeypatch.delitem(sys.modules, "crib_env.openspiel")
    with pytest.raises(ModuleNotFoundError, match="pip install"):
        importlib.import_module("crib_env.openspiel")


def test_a_policy_for_a_small_pack_is_the_same_opponent_in_pegging_v0():
    game = pyspiel.load_game(PLAY, {"ranks": "A789"})

    def rewards(opponent):
        envs = gym.make_vec("crib_env:Pegging-v0", 8, opponent=opponent, ranks="A789")
        (_, info), paid = envs.reset(seed=0), []
        for _ in range(8):
            _, reward, *_, info = envs.step(info["action_mask"].argmax(axis=1))
            paid.append(reward.tolist())
        return paid

    assert (
        rewards(to_agent(to_policy(naive.highest, game), game)) == rewards(naive.highest) != rewards("random")
    )
