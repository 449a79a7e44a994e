# A strong player in 90 processor seconds. docs/training.md describes every key.
format: 3
seed: 0
steps: 6_000_000
opponents:
  self: 0.75
  heuristic: 0.25
league:
  both_seats: true
env:
  games: 8192
  late_starts: 0.5
network:
  kind: tables
  width: 16
signal:
  kind: every_move
  temperature: 0.02
  discards: 2
ppo:
  rollout_steps: 5
  batch_size: 8192
  learning_rate: 5e-3
  weight_decay: 0.02
  entropy: 0.4
  final_entropy: 0.4
  value_weight: 0.03
  max_grad_norm: 100
evaluation:
  times: 4
  games: 200
  rival_games: 0
