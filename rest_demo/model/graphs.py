"""CUDA graphs: a static step's hundreds of launches, recorded once and replayed as one."""

import torch

from rest_demo.model import hardware
from rest_demo.model.fused import FusedRunner
from rest_demo.model.static import Capture, Run, Slots

# A capture runs the step about this many times. On ZeroGPU a visitor pays for it, and the worker
# may serve only one run, so a size is captured once eager passes have cost it as much.
_CAPTURE_PASSES = 3


def slots_for(runner: FusedRunner, device: torch.device) -> Slots:
    return Slots(
        runner, lambda: new_capture(device), _CAPTURE_PASSES if hardware.is_billed() else 0
    )


def new_capture(device: torch.device) -> Capture:
    """The graphs of one slot never run at once, so they share one pool of memory."""
    pool = torch.cuda.graph_pool_handle()

    def capture(step: Run) -> Run:
        with torch.cuda.device(device):
            stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                step()  # libraries set themselves up for each stream, which a graph cannot hold
            with torch.cuda.graph(graph, pool, stream, capture_error_mode="thread_local"):
                logits = step()

        def replay() -> torch.Tensor:
            graph.replay()
            return logits

        return replay

    return capture
