"""Choosing a tree's size: the one with the most expected tokens per second."""

from rest_demo.base.costs import CostCurve


class Sizer:
    """Takes the nodes of a tree, likeliest first. `size` says how many of them to keep.

    A step's expected tokens are 1 for the bonus token, plus each node's chance of being accepted.
    """

    def __init__(self, costs: CostCurve, size: int | str, node_seconds: float = 0.0) -> None:
        """`size` is a number or "auto". `node_seconds` is the time that drafting a node takes."""
        self._costs, self._node_seconds = costs, node_seconds
        self._fixed = size if isinstance(size, int) else None
        self._offered, self._expected = 0, 1.0
        self._best_rate = 1 / costs.seconds[0]
        self.size = 0

    def wants(self, estimate: float) -> bool:
        """Whether more nodes, none likelier than this, could still make a better tree."""
        if self._fixed is not None:
            return self._offered < self._fixed
        seconds = self._costs.cheapest_node[self._offered] + self._node_seconds
        return estimate > self._best_rate * seconds

    def add(self, estimate: float) -> None:
        self._offered += 1
        self._expected += estimate
        seconds = self._costs.seconds[self._offered] + self._offered * self._node_seconds
        if self._fixed is not None or self._expected / seconds > self._best_rate:
            self._best_rate, self.size = self._expected / seconds, self._offered
