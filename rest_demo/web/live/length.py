"""Where the Race tab's length control starts, so that a first question gets its verdict soon."""

from rest_demo.base import process
from rest_demo.base.costs import CostCurve
from rest_demo.base.settings import Settings
from rest_demo.web.live.server import Server

VERDICT_SECONDS = 15.0
_PREFILL_SECONDS = 2.0
_BROWSER_SLOWDOWN = 1.25  # a browser on the model's machine takes a share of its cores
_USUAL_NODES = 4
_FEWEST_TOKENS, _ROUND_TO = 24, 8
_UNMEASURED_TOKENS = 128  # until the model is ready; it suits two cores


def starting_tokens(server: Server) -> int:
    most, costs = server.defaults.max_new_tokens, server.startup.costs
    is_owners_choice = most != min(Settings.max_new_tokens, server.max_new_tokens)
    if is_owners_choice or process.ZERO_GPU:  # on ZeroGPU, no pass is timed in this process
        return most
    return min(most, _tokens_in_time(costs) if costs else _UNMEASURED_TOKENS)


def _tokens_in_time(costs: CostCurve) -> int:
    """At worst no guess is right, and each token costs a plain pass and a pass with a tree."""
    each = (costs.seconds[0] + costs.seconds[_USUAL_NODES]) * _BROWSER_SLOWDOWN
    tokens = int((VERDICT_SECONDS - _PREFILL_SECONDS) / each)
    return max(_FEWEST_TOKENS, tokens - tokens % _ROUND_TO)
