# Learns from bare cards and scores, with no hand-made feature: about seven minutes on one core, after
# `crib solve`. It keeps improving with more steps.
format: 1
seed: 0
steps: 1_800_000
opponents:
  self: 0.85
  heuristic: 0.15
league:
  both_seats: true
env:
  observation: cards
  games: 512
  late_starts: 0.5
network:
  kind: afterstate
  width: 96
  depth: 3
signal:
  kind: every_move
  solver: true
  drills: 2
ppo:
  rollout_steps: 4
  batch_size: 512
  learning_rate: 6e-3
  weight_decay: 0.03
  averaging: 0.2
  entropy: 0.8
  final_entropy: 0.15
  value_weight: 0.25
evaluation:
  times: 8
  games: 200
  rival_games: 0
