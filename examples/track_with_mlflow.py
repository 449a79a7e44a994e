"""Send a run's curves to MLflow, and stop the run once it is good enough. It needs `pip install mlflow`.

python examples/track_with_mlflow.py [CONFIG]

Another tracker differs only in the first line of the callback, such as
`wandb.log(update.figures, step=update.steps)`.
"""

import os
import sys

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # or MLflow calls home
import mlflow

import crib_agents

GOAL = 0.55  # the share of games to win against `greedy`
config = sys.argv[1] if len(sys.argv) > 1 else "ppo"


def track(update):
    mlflow.log_metrics(update.figures, step=update.steps)
    return update.latest["win_rate/greedy"] < GOAL  # False stops the run


with mlflow.start_run(run_name=config):
    agent = crib_agents.train(config, "runs/tracked", callback=track)
    crib_agents.save(agent, "runs/tracked.safetensors")
    mlflow.log_artifact("runs/tracked.safetensors")
print(f"Tracked {agent.steps:,} steps")
