"""Three analyses of the REST paper, repeated in a replay. They take too long for a live run.

They are tokens per pass by the datastore's size, the trie against random continuations, and the
lengths of the matches. As in the paper they are of code: the workload's answers in the category
`code`, if it has any. The indexes are held in memory, at 6 bytes for each token.
"""

import random
import sysconfig
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rest_demo.base.errors import UserError
from rest_demo.base.fingerprint import vocabulary_size
from rest_demo.core.datastore.store import Datastore
from rest_demo.core.drafting.drafter import Drafter, Resources
from rest_demo.core.drafting.rest import RestDrafter
from rest_demo.core.drafting.tree import DraftNode, DraftTree
from rest_demo.evaluation.case import Case
from rest_demo.evaluation.replay import NO_COSTS, Trial, replay_all
from rest_demo.evaluation.statistics import figures, paired
from rest_demo.evaluation.workload import read_workload
from rest_demo.model.rows import ROOT
from rest_demo.supply.datastores.shipped import author_of
from rest_demo.supply.datastores.tokenizing import encoder_for
from rest_demo.teaching.studies import whose_text
from rest_demo.teaching.studies.device import Device
from rest_demo.teaching.studies.experiments import PAPER
from rest_demo.teaching.studies.finding import Finding, Findings, Setup
from rest_demo.teaching.studies.running import documents_of, model_of, stores_of, take_tokens

PACKAGES = Path(sysconfig.get_path("purelib"))  # other people's code
MOST_TOKENS = 30_000_000  # of it, which take a minute or two to index
SIZES = [digit * 10**power for power in range(4, 8) for digit in (1, 3)][1:]  # tokens
CONTINUATIONS = LENGTH = 8  # drawn at random, which makes at most the trie's 64 nodes
_FILES_AT_ONCE = 64
_LAST_STEP = 1.5  # a corpus that ends sooner than this after a size is not worth another point


class RandomContinuations(Drafter):
    """The paper's comparison: the same matches, but no counting."""

    def start(self, tokens: list[int]) -> None:
        self._random = np.random.default_rng(tokens)

    def draft(self, tokens: list[int]) -> DraftTree:
        suffix, shortest = tokens[-self.settings.max_suffix :], self.settings.min_suffix
        stores = self.resources.stores
        found = [(store, store.longest_suffix(suffix, shortest)) for store in stores]
        longest = max((hits.length for _, hits in found if hits.count), default=None)
        found = [(store, hits) for store, hits in found if hits.count and hits.length == longest]
        total = sum(hits.count for _, hits in found)
        share = min(1.0, self.settings.max_occurrences / max(total, 1))
        rows = [
            row
            for store, hits in found
            for row in store.continuations(hits, LENGTH, max(1, round(share * hits.count)))
        ]
        nodes: dict[tuple[int, int], int] = {}  # each (parent, token), with its index
        for drawn in self._random.permutation(len(rows))[:CONTINUATIONS]:
            parent = ROOT
            for token in rows[drawn][rows[drawn] >= 0].tolist():
                parent = nodes.setdefault((parent, token), len(nodes))
        return DraftTree([DraftNode(parent, token) for parent, token in nodes])


def python_files(tokenizer: Any) -> Iterator[list[int]]:
    """Each file's tokens, in a fixed random order."""
    files = sorted(filter(Path.is_file, PACKAGES.rglob("*.py")))
    random.Random(0).shuffle(files)
    for start in range(0, len(files), _FILES_AT_ONCE):
        batch = files[start : start + _FILES_AT_ONCE]
        texts = [file.read_text("utf-8", errors="replace") for file in batch]
        yield from encoder_for(tokenizer).text(texts)


def growing(
    documents: Iterable[list[int]], most: int, vocabulary: int
) -> Iterator[list[Datastore]]:
    """Ever more of a corpus. Each size adds a datastore, since `rest` searches them together."""
    remaining, stores = iter(documents), list[Datastore]()
    for size in [*(size for size in SIZES if size * _LAST_STEP <= most), most]:
        wanted = size - sum(store.tokens for store in stores)
        part = Datastore.from_token_lists(str(size), take_tokens(remaining, wanted), vocabulary)
        if part.tokens:
            stores.append(part)
            yield list(stores)


def analyse(name: str, sizes: Iterable[list[Datastore]], cases: Sequence[Case]) -> dict[str, Any]:
    """The trie is compared, and the matches are counted, at the largest size."""
    points = []
    for stores in sizes:
        resources = Resources(PAPER, NO_COSTS, stores)
        replays = list(replay_all([Trial(RestDrafter, resources)], cases))
        trie = [replay.measured() for replay in replays]
        tokens = sum(store.tokens for store in stores)
        size = sum(store.nbytes for store in stores)
        points.append({"tokens": tokens, "bytes": size, **_rounded(figures(trie))})
    drawn = replay_all([Trial(RandomContinuations, resources)], cases)
    at_random = [replay.measured() for replay in drawn]
    matches = Counter(step.match for replay in replays for step in replay.steps[1:])
    return {
        "name": name,
        "sizes": points,
        "random": _rounded(figures(at_random)),
        "trie_over_random": _rounded(paired(trie, at_random)),
        "matches": [matches[length] for length in range(PAPER.max_suffix + 1)],  # 0 is no match
    }


def _rounded(found: dict[str, Any]) -> dict[str, float]:
    value = found["tokens_per_pass"]
    low, high = found["tokens_per_pass_interval"] or (value, value)
    return {"value": round(value, 4), "low": round(low, 4), "high": round(high, 4)}


def analyses(setup: Setup, device: Device) -> Findings:
    model = model_of(setup)
    tokenizer, name = model.tokenizer, model.info.name.rpartition("/")[2]
    own = next((store for store in stores_of(setup) if author_of(store) == name), None)
    if not own:
        raise UserError(f"No datastore is known to hold the answers of {name}.")
    workload = read_workload(setup.workload)
    answers, vocabulary = workload.encoded(tokenizer).answers, vocabulary_size(tokenizer)
    code = [case for case in answers if case.category == "code"]
    cases, documents = code or answers, documents_of(own)
    corpora = {
        "own": growing(documents, sum(map(len, documents)), vocabulary),
        "packages": growing(python_files(tokenizer), MOST_TOKENS, vocabulary),
    }
    analysed = []
    for corpus, sizes in corpora.items():
        yield Finding(message=f"Indexing larger and larger parts of the corpus “{corpus}”")
        analysed.append(analyse(corpus, sizes, cases))
    data = {
        "workload": workload.workload,
        "answers": len(cases),
        "tokens": sum(len(case.token_ids) for case in cases),
        "own_text": own.origin,
        "is_code": bool(code),
        "corpora": analysed,
    }
    facts = whose_text.conclude(*(corpus["sizes"] for corpus in analysed))
    yield Finding(data, facts, origin={"model": workload.author or model.info.name})
