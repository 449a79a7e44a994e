# Teaches the champion to play for game points under the traditional rules: to lurch, and to escape the lurch.
format: 1
seed: 0
steps: 600_000
rules: traditional
start_from: champion
rival: champion
opponents:
  self: 0.85
  heuristic: 0.15
league:
  both_seats: true
env:
  stakes: game_points  # rewards and features both come from board values solved for these
  late_starts: 0       # a close finish has no lurch in it
signal:
  kind: every_move
ppo:
  learning_rate: 5e-5  # the features already carry most of the change
  averaging: 0.5
  entropy: 0.15
  final_entropy: 0.15
  value_weight: 0.2
evaluation:
  times: 1
  rival_games: 0
