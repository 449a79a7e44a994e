# The bundled champion-4, from random weights by self-play alone. docs/agents.md describes it.
format: 3
seed: 1
steps: 450_000_000
checkpoint_seconds: 120
opponents:
  self: 1
league:
  both_seats: true
env:
  games: 8192
  threads: 2
  board: learned
  late_starts: 0.75
  point_bonus: 0.0015
network:
  kind: tables
  width: 48
signal:
  kind: every_move
  temperature: 0.03
ppo:
  rollout_steps: 8
  batch_size: 8192
  learning_rate: 2e-3
  weight_decay: 0.02
  entropy: 0.4
  final_entropy: 0.4
  value_weight: 0.03
  max_grad_norm: 100
evaluation:
  times: 8
  games: 200
  rival_games: 0
