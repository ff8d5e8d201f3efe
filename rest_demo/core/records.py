"""What a run yields: any number of `Status`, one `Header`, the `Step`s, and one `Result`.

Records are immutable and picklable. The page, the CLI, the benchmark and the tests read them,
and a trace is the same records as JSON.
"""

from dataclasses import dataclass, field
from typing import Literal

from rest_demo.base.conversation import Message
from rest_demo.base.settings import Settings
from rest_demo.model.info import ModelInfo

Fate = Literal["accepted", "rejected", "unreached"]
FinishReason = Literal["end", "stop", "length", "context"]


@dataclass(frozen=True)
class Status:
    """Something slow is under way before the first step."""

    message: str


@dataclass(frozen=True)
class DatastoreInfo:
    name: str
    fingerprint: str
    tokens: int
    private: bool = False  # a user's own datastore: a trace keeps only the guesses' passages


@dataclass(frozen=True)
class Method:
    """How a drafter describes itself."""

    label: str
    sources: dict[str, str]  # a node's source -> its label; one that is missing shows as it is


@dataclass(frozen=True)
class Header:
    created: str  # ISO 8601, UTC
    prompt: str
    prompt_ids: tuple[int, ...]
    settings: Settings
    drafters: tuple[str, ...]  # one for each lane; the first lane's answer is the run's answer
    model: ModelInfo
    hardware: str
    datastores: tuple[DatastoreInfo, ...]
    # Each lane's drafter. It is None for a trace that was saved without this field.
    methods: dict[str, Method] | None = field(default=None, hash=False)
    messages: tuple[Message, ...] = ()  # the conversation, `prompt` last; empty if it is alone
    # The start of the answer, if this run goes on from one that was cut off. It ends `prompt_ids`.
    begun_ids: tuple[int, ...] = ()
    begun_text: str = ""
    begun_thinking: str = ""  # the start of `begun_text` that is thinking


@dataclass(frozen=True)
class Node:
    """One guessed token. Parents come before their children."""

    parent: int  # an index into the step's nodes, or -1 for the root: the text's last token
    token: int
    text: str
    # Any name. Ours are datastore, context, earlier (a turn), recycled (top choices) and model.
    source: str
    datastore: str | None  # its name, when the source is a datastore
    match: int  # how many tokens matched in the source, just before this token
    count: int  # how often this token followed that match
    estimate: float  # the drafter's chance that the whole path up to here is accepted
    fate: Fate
    p: float | None = None  # the model's probability, given the path; tempered when sampling
    q: float | None = None  # the draft model's probability, when it sampled this token
    chance: float | None = None  # under `rejection`: accepted if the coin fell below this
    coin: float | None = None
    passages: tuple[int, ...] = ()  # ids of passages that hold it


@dataclass(frozen=True)
class Passage:
    """Text around one occurrence. Stored once, in the first step that refers to it."""

    id: int
    source: str  # the datastore's name, or "context"
    document: str
    before: str
    match: str
    after: str


@dataclass(frozen=True)
class Row:
    """A row of a suffix array. Its suffix reads as its passage's `match` and `after`."""

    rank: int
    hit: bool
    passage: int


@dataclass(frozen=True)
class Match:
    """The longest suffix of the text that a source holds."""

    suffix: tuple[str, ...]  # the text of each token
    source: str  # the datastore's name, or "context"
    count: int
    rows: tuple[Row, ...] = ()  # hits and their neighbours; in the context, a rank is a position


@dataclass(frozen=True)
class Choice:
    token: int
    text: str
    p: float


@dataclass(frozen=True)
class Seconds:
    draft: float  # match, draft and size the tree
    verify: float  # the model's pass
    commit: float  # sampling, acceptance and cache upkeep

    @property
    def total(self) -> float:
        return self.draft + self.verify + self.commit


@dataclass(frozen=True)
class Step:
    """One pass of one lane. Step 0 is the prefill, which reads the prompt and has no draft."""

    lane: str
    index: int
    root: str  # the text of the last token before this step
    tokens: tuple[int, ...]  # accepted drafts, then the bonus token unless the text ended first
    pieces: tuple[str, ...]  # each token's text; "" for half a character or an end token
    accepted: int
    seconds: Seconds
    clock: float  # this lane's seconds so far, prefill included
    matches: tuple[Match, ...] = ()  # one for each source that matched, longest first
    nodes: tuple[Node, ...] = ()
    finish_reason: FinishReason | None = None
    # For each of `tokens`, the model's top choices, and the token itself if it is not among them.
    choices: tuple[tuple[Choice, ...], ...] = ()
    passages: tuple[Passage, ...] = ()
    # How many of the first `tokens` are thinking. If any are, all earlier steps were thinking too.
    thinking: int = 0

    @property
    def text(self) -> str:
        return "".join(self.pieces)


@dataclass(frozen=True)
class Verdict:
    """How a lane's output compares with plain decoding's. A mismatch is a bug."""

    kind: Literal["identical", "near_tie", "different_draw", "mismatch"]
    message: str
    position: int | None = None  # the first differing token; in a mismatch, the first wrong one
    gap: float | None = None  # between the two tokens' logits


@dataclass(frozen=True)
class LaneResult:
    """Rates and `speedup` leave out the prefill and its token, which all lanes share."""

    token_ids: tuple[int, ...]
    text: str
    finish_reason: FinishReason
    passes: int
    seconds: Seconds
    first_token_seconds: float
    tokens_per_pass: float
    tokens_per_second: float
    accepted_by_source: dict[str, int]
    extra_bytes: int  # what the drafter needs beside the model: indexes, or a draft model
    speedup: float | None = None  # at the last token that both this lane and plain reached
    end_to_end_speedup: float | None = None  # the same with the prefill
    verdict: Verdict | None = None


@dataclass(frozen=True)
class Result:
    lanes: dict[str, LaneResult]
    failures: dict[str, str] = field(default_factory=dict)  # why a lane has no result


Record = Status | Header | Step | Result
