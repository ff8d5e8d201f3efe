"""Turning a lane's passes into `Step` records. None of this is on a clock."""

from rest_demo.decoding.loop import Pass
from rest_demo.decoding.text import Text
from rest_demo.drafting.tree import ROOT
from rest_demo.model.model import Model
from rest_demo.model.sampling import Sampler, top_tokens
from rest_demo.model.tokenizer import token_label
from rest_demo.tracing.passages import Passages
from rest_demo.tracing.records import Choice, Fate, Node, Step

_CHOICES = 5


class Recorder:
    def __init__(self, lane: str, model: Model, sampler: Sampler, passages: Passages) -> None:
        self._lane, self._model, self._sampler, self._passages = lane, model, sampler, passages
        self._index, self._clock = 0, 0.0

    def record(self, done: Pass, text: Text) -> Step:
        count = len(done.pieces)
        before, written = text.tokens[:-count], text.tokens[-count:]
        path = done.accepted.path[:count]  # the answer may have ended inside the accepted path
        probabilities, choices = self._probabilities(done, before, [ROOT, *path][:count])
        passages = self._passages
        matches = passages.matches(before, done.tree, self._sampler.settings.max_suffix)
        nodes = []
        for index, (node, branch) in enumerate(
            zip(done.tree.nodes, done.tree.paths()[1:], strict=True)
        ):
            chance, coin = done.accepted.coins.get(index, (None, None))
            nodes.append(
                Node(
                    node.parent,
                    node.token,
                    self._label(node.token),
                    node.source,
                    node.datastore,
                    node.match,
                    node.count,
                    node.estimate,
                    _fate(done, index, path, count),
                    p=probabilities.get(index),
                    q=None if node.proposal is None else float(node.proposal[node.token]),
                    chance=chance,
                    coin=coin,
                    passages=passages.of_node(before, branch, node),
                )
            )
        self._clock += done.seconds.total
        self._index += 1
        return Step(
            lane=self._lane,
            index=self._index - 1,
            root=self._label(before[-1]),
            tokens=tuple(written),
            pieces=tuple(done.pieces),
            accepted=len(path),
            seconds=done.seconds,
            clock=self._clock,
            matches=matches,
            nodes=tuple(nodes),
            finish_reason=text.finish_reason,
            choices=choices,
            passages=passages.take_new(),
        )

    def _probabilities(
        self, done: Pass, before: list[int], deciders: list[int]
    ) -> tuple[dict[int, float], tuple[tuple[Choice, ...], ...]]:
        """The model's probability of each node, and its top choices after each of `deciders`."""
        if not self._passages.wanted:
            return {}, ()
        tree, sampler = done.tree, self._sampler
        parents = sorted({*tree.parents, *deciders})
        logits, paths = done.logits[[parent + 1 for parent in parents]], tree.paths()
        histories = [[*before, *paths[parent + 1]] for parent in parents]
        if sampler.greedy:  # whose distribution, all on one token, would show nothing
            p = sampler.penalised(logits, histories).softmax(-1)
        else:
            p = sampler.distribution(logits, histories)
        of_nodes = p[[parents.index(parent) for parent in tree.parents], tree.tokens].tolist()
        shares, best = top_tokens(p[[parents.index(parent) for parent in deciders]], _CHOICES)
        choices = tuple(
            tuple(
                Choice(t, self._label(t), share) for t, share in zip(*row, strict=True) if share > 0
            )
            for row in zip(best.tolist(), shares.tolist(), strict=True)
        )
        return dict(enumerate(of_nodes)), choices

    def _label(self, token: int) -> str:
        return token_label(self._model.tokenizer, token)


def _fate(done: Pass, node: int, path: list[int], written: int) -> Fate:
    if node in path:
        return "accepted"
    judged = done.tree.nodes[node].parent in [ROOT, *path][:written]
    # Under `rejection`, the siblings behind an accepted node are never tried.
    tried = not done.accepted.coins or node in done.accepted.coins
    return "rejected" if judged and tried else "unreached"
