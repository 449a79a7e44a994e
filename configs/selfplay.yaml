# Learns from itself and its past snapshots alone: about ten minutes on one core.
format: 3
seed: 0
steps: 20_000_000
opponents:
  self: 0.8
  snapshots: 0.2
ppo:
  batch_size: 4096
  weight_decay: 0.05
