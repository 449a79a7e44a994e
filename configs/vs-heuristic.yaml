# Learns to beat one fixed opponent, habits and all: about three minutes on one core.
format: 3
seed: 0
steps: 8_000_000
opponents:
  heuristic: 1
