# PPO with none of this project's aids to learning: the win reward, whole games, an MLP and Adam. It is a
# baseline for ppo.yaml, with the same observation and opponents: one to two minutes on one core.
format: 3
seed: 0
steps: 2_500_000
opponents:
  self: 0.3
  heuristic: 0.7
league:
  both_seats: true
env:
  games: 512
  reward: win
  episode: game
  late_starts: 0
network:
  kind: mlp
ppo:
  rollout_steps: 64
  epochs: 2
  optimizer: adam
  learning_rate: 1e-3
  entropy: 0.01
  gae_lambda: 0.95
evaluation:
  times: 4
  games: 200
  rival_games: 0
