# `ppo` with one thing changed at a time. docs/results.md has the results.
format: 1
config: ppo
seconds: 4
seeds: 3
opponents: [heuristic]
games: 4000
curve_games: 0
set:
  evaluation: {times: 1, games: 0, rival_games: 0}
variants:
  ppo:
  win_chance reward: {env.reward: win_chance}
  win reward, whole games: {env.reward: win, env.episode: game}
  mlp: {network.kind: mlp}
  adam: {ppo.optimizer: adam}
  self-play alone: {opponents: {self: 1}}
