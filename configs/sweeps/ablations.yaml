# `quick` with one thing changed, for equal processor time. docs/training.md has the results.
format: 1
config: quick
seconds: 20
seeds: 3
opponents: [champion-1]
games: 10_000
curve_games: 0
equilibrium: true
set:
  evaluation: {times: 1, games: 0, rival_games: 0}
variants:
  quick:
  one sampled move:
    signal.kind: sampled
    network: {kind: structured, width: 128}
    env.games: 2048
    ppo: {batch_size: 2048, learning_rate: 3e-3, entropy: 0.05, final_entropy: 0.01, gae_lambda: 0.7, value_weight: 0.5}
  structured network: {network.kind: structured, network.width: 128}
  adam: {ppo.optimizer: adam, ppo.learning_rate: 3e-3}
  itself alone: {opponents: {self: 1}}
  with snapshots: {opponents: {self: 0.6, snapshots: 0.15, heuristic: 0.25}}
  heuristic alone: {opponents: {heuristic: 1}}
  taught by the solver: {signal.solver: true, signal.drills: 7}
