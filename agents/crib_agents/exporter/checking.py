"""Running a graph in onnxruntime beside its agent, on views of every kind."""

import numpy as np
import onnxruntime

from crib_agents.exporter.policies import Exportable
from crib_agents.policy.trials import observe, varied_views
from crib_env.core.actions import N_DISCARDS, masks_of
from crib_env.errors import CribError
from crib_env.jit import Array

# Sums in float32 differ by their order, and a temperature of 0.02 multiplies that by 50.
TOLERANCE = 1e-3
BATCH = 512


def greatest_error(model: bytes, exportable: Exportable) -> float:
    """How far any probability is from the agent's, or a CribError if that is more than the TOLERANCE."""
    inputs = exportable.inputs(views := varied_views())
    wanted, masks = exportable.agent.probabilities(observe(views)), masks_of(views)
    every = np.arange(len(views))
    discards, cards = every[masks[:, 0]], every[masks[:, N_DISCARDS:].any(axis=1)]
    batches = [discards[:1], cards[:1], discards[:50], cards[:50], *np.split(every, every[BATCH::BATCH])]
    rows = np.concatenate(batches)
    given, wanted = _run(model, [{exportable.input: inputs[batch]} for batch in batches]), wanted[rows]
    errors = abs(given - wanted).max(axis=1)
    if not (errors <= TOLERANCE).all():
        raise CribError(
            f"Its graph does not play as it does, in {(~(errors <= TOLERANCE)).sum():,} of {len(rows):,} "
            f"trials. Probabilities differ by up to {errors.max():.2g}, and {TOLERANCE:g} is allowed. "
            "A module must draw no random numbers, keep no state, and treat each row by itself."
        )
    return float(errors.max())


def _run(model: bytes, batches: list[dict[str, Array]]) -> Array:
    onnxruntime.disable_telemetry_events()  # in case the caller had already imported it
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4  # errors are raised, and not logged too
    try:
        session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        return np.concatenate([session.run(None, batch)[0] for batch in batches])
    except Exception as error:  # onnxruntime's errors share no narrower class
        raise CribError(f"onnxruntime cannot run its graph. {error!s:.500}") from error
