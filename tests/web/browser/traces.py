"""Hand-made traces, so that a test knows what every panel must show."""

from dataclasses import replace
from itertools import accumulate

from rest_demo.base.settings import Settings
from rest_demo.core.records import (
    Choice,
    Header,
    LaneResult,
    Match,
    Method,
    ModelInfo,
    Node,
    Passage,
    Result,
    Row,
    Seconds,
    Step,
    Verdict,
)
from rest_demo.core.tracing.trace import build_trace

AWKWARD = [
    "<img/src=x/onerror=alert(1)>",
    "</script><b>&amp;",
    "${1+1}{{x}}%{x}",
    "$x^2$",
    "👩‍👩‍👧日本語",
    "مرحبا",
]


def node(parent, text, fate, source="datastore", **more):
    name = "library" if source == "datastore" else None
    return Node(parent, sum(map(ord, text)), text, source, name, 2, 7, 0.5, fate, p=0.25, **more)


def header(prompt="Count.", name="tiny", **settings):
    model = ModelInfo(name, 1000, "cpu", "float32", "test")
    lanes = ("blend", "plain")
    return Header(
        "2026-01-02T03:04:05Z", prompt, (1,), Settings(**settings), lanes, model, "Abacus", ()
    )


def lane(name, seconds, drafts):
    """Steps from (pieces, other fields) pairs. All but a step's last piece were accepted."""
    steps = []
    for index, (pieces, more) in enumerate(drafts):
        tokens = tuple(sum(map(ord, piece)) for piece in pieces)
        fields = {
            "choices": tuple((Choice(t, p, 0.6),) for t, p in zip(tokens, pieces, strict=True)),
            "finish_reason": "length" if index == len(drafts) - 1 else None,
        }
        root = steps[-1].pieces[-1] if steps else "."
        cost, clock = Seconds(0.1 * seconds, 0.8 * seconds, 0.1 * seconds), (index + 1) * seconds
        steps.append(
            Step(
                name,
                index,
                root,
                tokens,
                tuple(pieces),
                len(pieces) - 1,
                cost,
                clock,
                **fields | more,
            )
        )
    return steps


def timed(name, timeline):
    """Steps from (tokens written, seconds) pairs."""
    chains = ([node(i - 1, "a", "accepted") for i in range(tokens - 1)] for tokens, _ in timeline)
    steps = lane(name, 0, [(["a"] * (len(chain) + 1), {"nodes": chain}) for chain in chains])
    clocks = accumulate(seconds for _, seconds in timeline)
    return [replace(step, clock=clock) for step, clock in zip(steps, clocks, strict=True)]


def records(drafts, head=None, seconds=0.1, plain_seconds=0.1):
    pieces = [piece for step, _ in drafts for piece in step]
    ours = lane("blend", seconds, drafts)
    plain = lane("plain", plain_seconds, [([piece], {}) for piece in pieces])
    speedup = (len(plain) - 1) * plain_seconds / ((len(ours) - 1) * seconds) if ours[1:] else None
    tokens = tuple(token for step in ours for token in step.tokens)
    result = LaneResult(
        *(tokens, "".join(pieces), "length", len(ours) - 1, ours[0].seconds, seconds, 2, 20, {}, 0),
        speedup=speedup,
        verdict=Verdict("identical", "The same."),
    )
    return [head or header(), *ours, *plain, Result({"blend": result})]


def counting(**options):
    """Step 1 keeps two guesses of four, step 2 has no match, and step 3 copies the context."""
    tree = (
        node(-1, " two", "accepted", passages=(0,), chance=0.75, coin=0.125),
        node(0, "\n    three", "accepted"),
        node(1, " seven", "rejected", chance=0.25, coin=0.875),
        node(2, " eight", "unreached"),
    )
    evidence = {
        "matches": (Match(("one",), "library", 7, (Row(41, True, 0),)),),
        "passages": (Passage(0, "library", "rhymes.txt", "say ", "one two", " buckle my shoe"),),
    }
    drafts = [
        (["one"], {}),
        ([" two", "\n    three", " four"], {"nodes": tree, **evidence}),
        ([" five"], {}),
        ([" six", " done"], {"nodes": (node(-1, " six", "accepted", "context"),)}),
    ]
    return build_trace(records(drafts, **options))


def missing(steps, guesses=1, seconds=0.15, drafting=0.1, **settings):
    """No guess is ever right. `drafting` is the share of a step's time that guessing takes."""
    tree = tuple(node(-1, f" no{i}", "rejected") for i in range(guesses))
    drafts = [(["a"], {}), *[([" b"], {"nodes": tree})] * steps]
    trace = build_trace(records(drafts, header(**settings), seconds))
    for step in trace["steps"][: steps + 1]:
        step["seconds"]["draft"] = drafting * seconds
    return trace


def sparing():
    """Only one step of forty has a guess."""
    guessing = ([" b"], {"nodes": (node(-1, " no", "rejected"),)})
    return build_trace(records([(["a"], {}), guessing, *[([" b"], {})] * 39]))


def awkward():
    """Every piece of text in it is one that a careless page would mangle or run."""
    everything = "".join(AWKWARD)
    tree = [node(i - 1, text, "accepted", passages=(0,)) for i, text in enumerate(AWKWARD)]
    evidence = {
        "nodes": tuple(tree),
        "matches": (Match(tuple(AWKWARD), everything, 1, (Row(0, True, 0),)),),
        "passages": (Passage(0, everything, everything, "", everything, ""),),
    }
    drafts = [(["a"], {}), ([*AWKWARD, "z"], evidence)]
    return build_trace(records(drafts, header(everything, name=AWKWARD[2])))


def bushy(parents):
    """One step whose tree has these parents, and labels of many lengths."""
    tree = tuple(
        node(parent, f"n{i}" + "w" * (i * 7 % 11), "rejected" if parent < 0 else "unreached")
        for i, parent in enumerate(parents)
    )
    return build_trace(records([(["a"], {}), (["b"], {"nodes": tree}), (["c"], {})]))


def homemade():
    """A drafter of a user's own, which reports no match, on a model with rounded weights."""
    model = ModelInfo("tiny", 1000, "cuda", "float16", "test", None, 8, rounded=True, graphs=False)
    model = replace(model, one_branch="it has one state")
    methods = {
        "blend": Method("My <b>oracle</b>", {"rhyme": "a rhyme"}),
        "plain": Method("Baseline", {}),
    }
    tree = (node(-1, " two", "accepted", "rhyme"), node(0, " three", "accepted", "constructor"))
    drafts = [(["one"], {}), ([" two", " three", "!"], {"nodes": tree}), (["?"], {})]
    return build_trace(records(drafts, replace(header(), model=model, methods=methods)))


def sampled():
    """Step 1 never tries its second guess, draws a rare token, and shows 3 of 40 matches."""
    tree = (
        node(-1, " no", "rejected", chance=0.2, coin=0.5),
        node(-1, " yes", "accepted", chance=0.5, coin=0.1),
        node(-1, " maybe", "unreached"),
    )
    first = tuple(Choice(guess.token, guess.text, 0.25) for guess in tree)
    rows = (Row(9, False, 0), Row(10, True, 0), Row(11, True, 0), Row(44, True, 0))
    step = {
        "nodes": tree,
        "choices": (first, (Choice(1, " sir", 0.9), Choice(2, " madam", 0.04))),
        "matches": (Match(("Say",), "library", 40, rows),),
        "passages": (Passage(0, "library", "a.txt", "", "Say", " a long line" * 20),),
    }
    drafts = [(["Say"], {}), ([" yes", " walrus"], step), (["."], {"choices": ()})]
    return build_trace(records(drafts, header(temperature=1, acceptance="rejection")))
