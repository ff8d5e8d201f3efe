"""Turning a lane's passes into `Step` records. None of this is on a clock."""

from torch import Tensor

from rest_demo.core.decoding.loop import Pass
from rest_demo.core.decoding.text import Text
from rest_demo.core.records import Choice, Fate, Node, Step
from rest_demo.core.tracing.passages import Passages
from rest_demo.model.model import Model
from rest_demo.model.rows import ROOT, row
from rest_demo.model.sampling import Sampler, top_tokens
from rest_demo.model.tokenizer import token_label

_CHOICES = 5  # as many as the page's Commit panel shows


class Recorder:
    def __init__(self, lane: str, model: Model, sampler: Sampler, passages: Passages) -> None:
        self._lane, self._model, self._sampler, self._passages = lane, model, sampler, passages
        self._index, self._clock = 0, 0.0

    def record(self, done: Pass, text: Text) -> Step:
        count, tree, passages = len(done.pieces), done.tree, self._passages
        before, written = text.tokens[:-count], text.tokens[-count:]
        path = done.accepted.path[:count]  # the answer may have ended inside the accepted path
        deciders = [ROOT, *path][:count]  # the nodes whose logits chose the written tokens
        matches = passages.matches(before, tree, self._sampler.settings.max_suffix)
        probabilities: list[float | None] = [None] * len(tree.nodes)
        choices: tuple[tuple[Choice, ...], ...] = ()
        if passages.wanted:
            parents = sorted({*tree.parents, *deciders})
            p = self._distributions(done, before, parents)
            probabilities = p[[parents.index(node) for node in tree.parents], tree.tokens].tolist()
            choices = self._choices(p[[parents.index(node) for node in deciders]], written)
        nodes, branches = [], tree.paths()
        for index, node in enumerate(tree.nodes):
            chance, coin = done.accepted.tosses.get(index, (None, None))
            nodes.append(
                Node(
                    node.parent,
                    node.token,
                    self._label(node.token),
                    passages.source(before, branches[row(index)], node),
                    node.datastore,
                    node.match,
                    node.count,
                    node.estimate,
                    _fate(done, index, path, deciders),
                    p=probabilities[index],
                    q=None if node.proposal is None else float(node.proposal[node.token]),
                    chance=chance,
                    coin=coin,
                    passages=passages.of_node(before, branches[row(index)], node),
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
            thinking=max(0, text.thinking_end - len(before)),
        )

    def _distributions(self, done: Pass, before: list[int], nodes: list[int]) -> Tensor:
        """The model's probabilities after each of `nodes`: [nodes, vocabulary]."""
        rows, paths = [row(node) for node in nodes], done.tree.paths()
        histories = [[*before, *paths[at]] for at in rows]
        if self._sampler.greedy:  # a greedy sampler would give one token 100%, which shows nothing
            return self._sampler.penalised(done.logits[rows], histories).softmax(-1)
        return self._sampler.distribution(done.logits[rows], histories)

    def _choices(self, p: Tensor, written: list[int]) -> tuple[tuple[Choice, ...], ...]:
        """For each row of `p`, the likeliest tokens, and the written one even if it is not."""
        shares, best = (part.tolist() for part in top_tokens(p, _CHOICES))
        written_shares = p[range(len(written)), written].tolist()
        choices = []
        for at, token in enumerate(written):
            listed = {t: share for t, share in zip(best[at], shares[at], strict=True) if share > 0}
            listed[token] = written_shares[at]
            choices.append(tuple(Choice(t, self._label(t), share) for t, share in listed.items()))
        return tuple(choices)

    def _label(self, token: int) -> str:
        return token_label(self._model.tokenizer, token)


def _fate(done: Pass, node: int, path: list[int], deciders: list[int]) -> Fate:
    if node in path:
        return "accepted"
    reached = done.tree.nodes[node].parent in deciders
    # Under `rejection`, the siblings behind an accepted node are never tried.
    tried = not done.accepted.tosses or node in done.accepted.tosses
    return "rejected" if reached and tried else "unreached"
