"""What is found out on a model's first use on a device, and then kept on disk."""

import hashlib
import json
import math
import os
import statistics
from contextlib import suppress
from pathlib import Path

import torch
import transformers

from rest_demo.costs import Calibration, CostCurve
from rest_demo.model import hardware, selfcheck
from rest_demo.model.model import Model
from rest_demo.paths import cache_dir

CACHED_TOKENS = 200
_SIZES = (0, 1, 3, 5, 7, 9, 11, 15, 19, 23, 31, 47, 63, 95, 128)
_ROUNDS, _FEWEST_ROUNDS, _SECONDS = 9, 3, 8.0
_STEEP = 3.0  # once a pass costs this many plain steps, the curve is a straight line


def measure_costs(model: Model) -> CostCurve:
    """Time tree passes of every size in turn, for several rounds, so that noise hits all alike."""
    cached = min(CACHED_TOKENS, model.context_limit // 2)
    tokens = [(7 * n + 3) % model.vocabulary for n in range(max(cached, *_SIZES))]
    sequence = model.new_sequence()
    sequence.extend(tokens[:cached])

    def seconds(size: int) -> float:
        start = hardware.now(model.device)
        sequence.verify(tokens[:1], tokens[:size], [node // 2 - 1 for node in range(size)])
        sequence.rewind(cached)
        return hardware.now(model.device) - start

    plain, sizes = min(seconds(0) for _ in range(3)), []
    for size in _SIZES:  # also the warm-up
        if cached + size < model.context_limit:
            sizes.append(size)
            if seconds(size) > _STEEP * plain and size > 30:
                break
    rounds: list[list[float]] = []
    while len(rounds) < _FEWEST_ROUNDS or (
        len(rounds) < _ROUNDS and sum(map(sum, rounds)) < _SECONDS
    ):
        rounds.append([seconds(size) for size in sizes])
    # Other programs only ever add time, so the faster half of the rounds tells the truth.
    faster = (sorted(times)[: math.ceil(len(times) / 2)] for times in zip(*rounds, strict=True))
    return CostCurve(tuple(sizes), tuple(map(statistics.fmean, faster)))


def warm_up(model: Model) -> None:
    """The first pass of each size sets up its kernels. Pay for that on no lane's clock."""
    if not model.warm:
        sequence = model.new_sequence()
        with hardware.enough_memory(model.name):
            for size in (0, 7, 0):
                sequence.verify([0], [0] * size, [-1] * size)
                sequence.keep([])
        model.warm = True


def is_calibrated(model: Model) -> bool:
    model.calibration = model.calibration or remembered(model)
    return model.calibration is not None


def calibrate(model: Model, afresh: bool = False) -> Calibration:
    """The self-check and the cost curve: run on first use, which needs the real device."""
    if afresh or not is_calibrated(model):
        model.calibration = measure(model)
    assert model.calibration
    return model.calibration


def measure(model: Model) -> Calibration:
    """Check and measure the model afresh, and remember the result."""
    others = hardware.OtherPrograms()
    with hardware.enough_memory(model.name):
        found = Calibration(selfcheck.tree_error(model), measure_costs(model))
    record = {
        "error": found.tree_error,
        "nodes": found.costs.nodes,
        "seconds": found.costs.measured,
        "disturbed": model.device.type == "cpu" and others.were_busy(),
    }
    path = _path(model)
    with suppress(OSError):  # with no cache to write to, every start measures
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(record), encoding="utf-8")
        draft.replace(path)
    return found


def remembered(model: Model) -> Calibration | None:
    """A curve measured beside a busy program, such as a browser, lasts until a quiet start."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        record = json.loads(_path(model).read_text(encoding="utf-8"))
        costs = CostCurve(tuple(record["nodes"]), tuple(record["seconds"]))
        outdated = record["disturbed"] and not hardware.OtherPrograms().were_busy()
        if costs.seconds[0] > 0 and not outdated:
            return Calibration(float(record["error"]), costs)
    return None


def _path(model: Model) -> Path:
    info, versions = model.info, (torch.__version__, transformers.__version__)
    key = repr((model.name, info.dtype, info.runner, hardware.describe(model.device), versions))
    digest = hashlib.sha256((key + model.config.to_json_string()).encode()).hexdigest()
    return cache_dir() / "calibration" / f"{digest[:24]}.json"
