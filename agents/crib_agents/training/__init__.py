"""Training with sb3-contrib's MaskablePPO. Start reading at `run.py`."""
