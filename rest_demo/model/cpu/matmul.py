"""The matrix product: narrow weights, widened in registers, and float32 arithmetic.

Weights are stored in panels. A panel holds two vectors' worth of outputs, input by input, so it
is read from front to back. A tile multiplies a panel by a few rows at once, while it prefetches
the panels that come next. Arithmetic then overlaps the wait for memory, and a small tree costs
little more than a plain step.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from rest_demo.model.cpu import compiler
from rest_demo.model.cpu.language import BYTE, FLOAT, HALF, INT32, Array, Code, Index, Value
from rest_demo.model.weights import BITS, GROUP, Format, bytes_per_weight, quantise

_CACHE_LINE = 64
# These three were chosen by timing on a Zen 3.
_PREFETCH_BYTES = 768  # ahead of a tile that reads its weights only once
_UNROLL = 4  # inputs in one round of a tile's loop
_ROW_BLOCK = 60  # so many rows of a prefill stay in the second-level cache


@dataclass(frozen=True)
class Layout:
    weight_format: Format
    registers: compiler.Registers

    @property
    def panel_outputs(self) -> int:
        return 2 * self.registers.lanes

    @property
    def input_bytes(self) -> int:
        """What a panel holds for one input, without its scales."""
        return self.panel_outputs * BITS[self.weight_format] // 8

    def panel_bytes(self, inputs: Value) -> Value:
        group_bytes = round(GROUP * self.panel_outputs * bytes_per_weight(self.weight_format))
        return inputs // GROUP * group_bytes


def padded(count: int) -> int:
    """Inputs and outputs come in whole groups, which are whole pairs of panels too."""
    return count + -count % GROUP


def pack(weight: Tensor, layout: Layout) -> Tensor:
    """[outputs, inputs] as the bytes of its panels: [panels, bytes]."""
    outputs, inputs = weight.shape
    weight = functional.pad(weight, (0, padded(inputs) - inputs, 0, padded(outputs) - outputs))
    panels = len(weight) // layout.panel_outputs
    if layout.weight_format == "int8":  # each group's scales, and then its integers
        integers, scales = (
            part.unflatten(0, (panels, -1)).permute(0, 2, 3, 1).flatten(2).contiguous()
            for part in quantise(weight)
        )
        return torch.cat([scales.view(torch.uint8), integers.view(torch.uint8)], 2).flatten(1)
    # [panels, vector, lane, input]
    split = weight.to(getattr(torch, layout.weight_format)).reshape(panels, 2, -1, padded(inputs))
    # In bfloat16 the two vectors are interleaved, so that a 32-bit word holds a weight of each.
    order = (0, 3, 2, 1) if layout.weight_format == "bfloat16" else (0, 3, 1, 2)
    return split.permute(order).contiguous().flatten(1).view(torch.uint8)


def multiply(
    code: Code,
    layout: Layout,
    x: Index,
    weights: Index,
    y: Index,
    rows: Index,
    inputs: Index,
    outputs: Index,
    addend: Index,
    addend_stride: Index,
) -> None:
    """y = x @ weights.T + addend, all by address. A stride of 0 adds one row, a bias, to all."""
    pairs = code.integer(outputs) // (2 * layout.panel_outputs)
    arguments = (x, weights, y, rows, inputs, outputs, addend, addend_stride)
    compiler.in_parallel(code, compiler.task(multiply_pairs, layout), pairs, *arguments)


@cache
def compiled(layout: Layout) -> Callable[..., None]:
    """`multiply`, for Python to call."""
    return compiler.function(lambda code, *arguments: multiply(code, layout, *arguments), 8)


def multiply_pairs(
    code: Code,
    layout: Layout,
    begin: Value,
    end: Value,
    x: Array,
    weights: Array,
    y: Array,
    rows: Value,
    inputs: Value,
    outputs: Value,
    addend: Array,
    addend_stride: Value,
) -> None:
    """One thread's share: the pairs of panels from `begin` to `end`."""
    most, panel_bytes = layout.registers.rows, layout.panel_bytes(inputs)
    few = most // 3  # rows whose sums for two panels still leave registers for the weights
    round_bytes = round(_UNROLL * layout.panel_outputs * bytes_per_weight(layout.weight_format))

    def tile(height: int, width: int, row: Value, panel: Value, ahead: Array, step: Index) -> None:
        def prefetch(k: Value) -> None:
            """Each round moves `step` bytes on in both panels of a pair: two streams are faster."""
            for stream in (ahead, ahead + panel_bytes):
                for offset in range(0, round_bytes * width // 2, _CACHE_LINE):
                    (stream + k // _UNROLL * step + offset).prefetch()

        column = panel * layout.panel_outputs
        _tile(
            code,
            layout,
            [x + (row + offset) * inputs for offset in range(height)],
            [weights.of(BYTE) + (panel + offset) * panel_bytes for offset in range(width)],
            [y + (row + offset) * outputs + column for offset in range(height)],
            [addend + (row + offset) * addend_stride + column for offset in range(height)],
            inputs,
            prefetch,
        )

    for first in code.range(0, rows, _ROW_BLOCK):
        count = (rows - first).at_most(_ROW_BLOCK)
        tiles = (count + most - 1) // most  # for each panel
        step = (tiles * 2 + round_bytes - 1) // (tiles * 2)
        for pair in code.range(begin, end):
            start = weights.of(BYTE) + pair * 2 * panel_bytes
            # With few rows, each sum would wait for the one before. Two panels give twice as many.
            for height in range(1, few + 1):
                with code.when(count.compare("==", height)):
                    tile(height, 2, first, pair * 2, start + _PREFETCH_BYTES, round_bytes)
            # With more, the tiles of this pair share the prefetching of the next among them.
            with code.when(count.compare(">", few)):
                ahead = code.variable(panel_bytes * 2)
                for panel in code.range(pair * 2, pair * 2 + 2):
                    row = code.variable(first)
                    for index in code.range(0, tiles):
                        rows_here = (first + count - row.value) // (tiles - index)
                        for height in range(few + 1, most + 1):
                            with code.when(rows_here.compare("==", height)):
                                tile(height, 1, row.value, panel, start + ahead.value, step)
                        row.value += rows_here
                        ahead.value += inputs // _UNROLL * step


def _tile(
    code: Code,
    layout: Layout,
    xs: list[Array],
    panels: list[Array],
    ys: list[Array],
    addends: list[Array],
    inputs: Value,
    prefetch: Callable[[Value], None],
) -> None:
    """A few rows times one or two panels. Every sum runs over the inputs in order."""
    lanes = layout.registers.lanes
    columns = range(0, len(panels) * layout.panel_outputs, lanes)

    def sums(sources: list[Array], start: Value, count: Index) -> list[list[Value]]:
        totals = [[code.variable(code.zeros(lanes)) for _ in columns] for _ in xs]
        for k in code.range(0, count, _UNROLL):
            prefetch(start + k)
            for at in (k + offset for offset in range(_UNROLL)):
                places = [source + at * layout.input_bytes for source in sources]
                vectors = [vector for place in places for vector in _widen(layout, place)]
                for x, row in zip(xs, totals, strict=True):
                    factor = x[start + at].broadcast(lanes)
                    for vector, total in zip(vectors, row, strict=True):
                        total.value = vector.times_plus(factor, total.value)
        return [[total.value for total in row] for row in totals]

    if layout.weight_format != "int8":
        for y, addend, row in zip(ys, addends, sums(panels, code.integer(0), inputs), strict=True):
            for column, total in zip(columns, row, strict=True):
                y[column] = total + addend.vector(column, lanes)
        return
    for y, addend in zip(ys, addends, strict=True):
        for column in columns:
            y[column] = addend.vector(column, lanes)
    for start in code.range(0, inputs, GROUP):
        groups = [panel + layout.panel_bytes(start) for panel in panels]
        found = sums([group + 4 * layout.panel_outputs for group in groups], start, GROUP)
        scales = [group.of(FLOAT).vector(at, lanes) for group in groups for at in (0, lanes)]
        for y, row in zip(ys, found, strict=True):
            for column, total, scale in zip(columns, row, scales, strict=True):
                y[column] = total.times_plus(scale, y.vector(column, lanes))


def _widen(layout: Layout, source: Array) -> list[Value]:
    """A panel's weights for one input, as two vectors of float32."""
    lanes = layout.registers.lanes
    halves = (0, lanes)
    match layout.weight_format:
        case "bfloat16":  # which is the upper half of a float32
            words = source.of(INT32).vector(0, lanes)
            return [one.convert("bitcast", FLOAT) for one in (words << 16, words & -(1 << 16))]
        case "float16":
            return [source.of(HALF).vector(at, lanes).convert("fpext", FLOAT) for at in halves]
        case "int8":
            return [source.vector(at, lanes).convert("sitofp", FLOAT) for at in halves]
        case "float32":
            return [source.of(FLOAT).vector(at, lanes) for at in halves]
