"""Writing an agent as an ONNX graph, which takes views and gives probabilities without this package."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads it as it is imported, and otherwise calls home
