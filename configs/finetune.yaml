# Teaches the champion one opponent's habits, in about 40 processor seconds.
# For another opponent, or other rules: crib train finetune --set rival=AGENT --set rules=short
format: 3
seed: 0
steps: 2_000_000
start_from: champion
rival: heuristic
opponents:
  rival: 1
env:
  games: 4096
  late_starts: 0.5
signal:
  kind: every_move
  temperature: 0.02
  discards: 2
ppo:
  rollout_steps: 4
  batch_size: 4096
  learning_rate: 1e-3
  entropy: 0.4
  final_entropy: 0.4
  value_weight: 0.03
  max_grad_norm: 100
evaluation:
  times: 2
  games: 0
  rival_games: 4000
