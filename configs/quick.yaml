# A strong player in about a minute on one core. docs/training.md describes every key.
format: 1
seed: 0
steps: 2_000_000
opponents:
  self: 0.5
  snapshots: 0.15
  heuristic: 0.35
league:
  both_seats: true
ppo:
  learning_rate: 3e-3
  gae_lambda: 0.7
evaluation:
  times: 5
