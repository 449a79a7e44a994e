# A strong player in a minute and a half on one core. docs/training.md describes every key.
format: 1
seed: 0
steps: 750_000
opponents:
  self: 0.75
  heuristic: 0.25
league:
  both_seats: true
env:
  games: 512
  late_starts: 0.2
network:
  kind: afterstate
  width: 48
signal:
  kind: every_move
  discards: 2
ppo:
  batch_size: 512
  learning_rate: 8e-3
  averaging: 0.3
  entropy: 0.3
  final_entropy: 0.3
  value_weight: 0.25
evaluation:
  times: 4
  games: 600
  rival_games: 0
