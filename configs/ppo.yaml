# PPO against itself and the heuristic: about a processor minute.
format: 3
seed: 0
steps: 3_900_000
opponents:
  self: 0.3
  heuristic: 0.7
league:
  both_seats: true
ppo:
  learning_rate: 3e-3
  weight_decay: 0.05
  gae_lambda: 0.7
evaluation:
  times: 4
  games: 200
  rival_games: 0
