"""The search over a batch of views."""

from crib_agents.search.kernels.discarding import fill_discard_values
from crib_agents.search.kernels.pegging import fill_play_values
from crib_env.core.jit import Array, kernel
from crib_env.core.view import is_discarding


@kernel
def fill_values(out: Array, views: Array, work: Array, models: Array, opponents: Array) -> None:
    for i in range(len(views)):
        if is_discarding(views[i]):
            fill_discard_values(out[i], views[i], models[0], opponents[0])
        else:
            fill_play_values(out[i], views[i], work[0], models[0], opponents[0])
