from rest_demo import Datastore
from rest_demo.core.drafting.drafter import Resources
from rest_demo.evaluation.case import Case
from rest_demo.evaluation.replay import NO_COSTS
from rest_demo.teaching.studies import analyses
from tests.replaying import replay


def test_a_growing_corpus_has_each_size_and_ends_with_its_text(monkeypatch):
    monkeypatch.setattr(analyses, "SIZES", [10, 30, 100, 300])
    sizes = analyses.growing([[1, 2, 3, 4, 5]] * 12, 1000, 8)
    assert [sum(store.tokens for store in stores) for stores in sizes] == [10, 30, 60]


def test_the_trie_finds_the_common_continuation_that_chance_often_misses():
    documents = [[1, 2, 10 + n, 3] for n in range(90)] + [[1, 2, 5, 6]] * 3
    stores = [Datastore.from_token_lists("mine", documents, 400)]
    cases = [Case([200 + n, 1], [2, 5, 6, 7], conversation=n) for n in range(20)]
    found = analyses.analyse("own", [stores], cases)
    assert found["sizes"][0]["value"] == 3 > 2 > found["random"]["value"] > 1
    assert found["trie_over_random"]["low"] > 1
    assert found["matches"][:3] == [0, 0, 20]
    drafter = analyses.RandomContinuations(Resources(analyses.PAPER, NO_COSTS, stores))
    assert replay(drafter, cases[0]).tree_sizes[0] in (14, 16)  # eight of two tokens, or two alike
