import pytest

from rest_demo import Datastore, Drafter, DraftNode, DraftTree, Settings
from rest_demo.core.drafting.drafter import Resources
from rest_demo.evaluation.case import Case
from rest_demo.evaluation.replay import NO_COSTS
from rest_demo.teaching.studies import shapes
from tests.replaying import replay

SETTINGS = Settings(draft_tokens=shapes.NODES)


def test_every_shape_is_there_once():
    found = list(shapes.every_shape(shapes.NODES))
    assert len(set(found)) == len(found) == 1430  # the Catalan number of ordered trees
    assert set(map(frozenset, (shapes.DEEP, shapes.WIDE))) <= set(found)
    assert set(shapes.every_shape(2)) == {frozenset(("0", "00")), frozenset(("0", "1"))}


@pytest.mark.parametrize("shape", [shapes.DEEP, shapes.WIDE, ["0", "00", "01", "1", "10", "100"]])
def test_a_shape_scores_what_a_replay_of_its_real_trees_does(shape):
    documents = [[1, 2, 3, 4, 5, 6]] * 5 + [[1, 2, 7, 8, 9]] * 2 + [[2, 3, 10, 1]]
    resources = Resources(SETTINGS, NO_COSTS, [Datastore.from_token_lists("mine", documents, 20)])
    case = Case([11, 12], [1, 2, 7, 8, 9, 13, 2, 3, 10, 1, 2, 3, 4, 5, 6, 14, 1, 2])
    guessers = shapes._guessers(resources, case)

    class OneShape(Drafter):
        def draft(self, tokens):
            position = len(tokens) - len(case.prompt_ids)
            guesses = next(found for at, found in guessers if at == position)
            tree = {at: token for at, token in shapes._every_guess(guesses) if at in shape}
            index = {"": -1} | {place: number for number, place in enumerate(tree)}
            return DraftTree([DraftNode(index[at[:-1]], token) for at, token in tree.items()])

    real = replay(OneShape(resources), case)
    scored = shapes.tokens_per_pass(shape, [shapes.right_places(resources, case)])
    assert scored == real.tokens / len(real.tree_sizes) > 1
