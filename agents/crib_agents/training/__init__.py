"""Training. Begin at `train` in run.py, and follow it to learner.py, and on to ppo.py or every_move.py.

config.py, config_file.py and request.py turn what a user gave into settings. They and run.py import no torch.
"""
