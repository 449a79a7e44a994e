# A few seconds of training, to see that everything runs.
format: 3
seed: 0
steps: 65_536
env:
  games: 256
network:
  width: 32
ppo:
  batch_size: 512
  learning_rate: 5e-3
evaluation:
  times: 2
  games: 200
  rival_games: 200
