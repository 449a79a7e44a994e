# `quick` with every part of the signal on, less one thing at a time. docs/learning.md has the results.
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
  signal: {solver_after: 0, hands: 12}
variants:
  every part:
  no solver: {signal.solver: false, signal.drills: 0}
  no solver, one sampled move:
    signal: {kind: sampled, solver: false, drills: 0}
    network: {kind: structured, width: 128}
    env: {games: 2048, late_starts: 0.3}
    ppo:
      {rollout_steps: 16, batch_size: 2048, learning_rate: 3e-3, entropy: 0.05, final_entropy: 0.01, gae_lambda: 0.7, value_weight: 0.5}
  no sampled hands: {signal.hands: 0}
  structured network: {network.kind: structured, network.width: 128}
  adam: {ppo.optimizer: adam, ppo.learning_rate: 3e-3}
  with heuristic: {opponents: {self: 0.75, heuristic: 0.25}}
  heuristic alone: {opponents: {heuristic: 1}}
