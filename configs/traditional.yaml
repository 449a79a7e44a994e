# Teaches champion-1 to play for game points under the traditional rules: to lurch, and to escape the lurch.
format: 3
seed: 0
steps: 8_000_000
rules: traditional
start_from: champion-1
rival: champion-1
opponents:
  self: 0.7
  rival: 0.2
  heuristic: 0.1
env:
  board: solved
  stakes: game_points  # rewards and features both come from board values solved for these
  late_starts: 0       # a close finish has no lurch in it
ppo:
  batch_size: 8192
  learning_rate: 2e-4
  entropy: 0.01
evaluation:
  times: 2
  rival_games: 8000
