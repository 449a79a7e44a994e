# The bundled champion: about an hour on one core. docs/champion.md is its model card.
format: 1
seed: 1
steps: 120_000_000
# Mostly itself and its past, so that it leans on no one opponent's habits.
opponents:
  self: 0.7
  snapshots: 0.2
  heuristic: 0.1
env:
  late_starts: 0.4
network:
  width: 128
ppo:
  batch_size: 4096
  learning_rate: 1.5e-3
  weight_decay: 0.05
  entropy: 0.05
  final_entropy: 0.01
league:
  snapshot_steps: 4_000_000
evaluation:
  times: 12
  games: 1000
  rival_games: 8000
