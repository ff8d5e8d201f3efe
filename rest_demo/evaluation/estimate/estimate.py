"""The estimate from start to end. Its result holds no text of the logs but categories' names."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from rest_demo.base.errors import UserError
from rest_demo.base.fingerprint import vocabulary_size
from rest_demo.base.progress import Progress, silent
from rest_demo.base.settings import ModelChoice, Settings
from rest_demo.evaluation.case import Case
from rest_demo.evaluation.comparison import Size
from rest_demo.evaluation.estimate.conversations import Answer, Conversation, conversations_of
from rest_demo.evaluation.estimate.recommendation import recommend
from rest_demo.evaluation.estimate.repeats import Likeness
from rest_demo.evaluation.estimate.sample import Sample, draw
from rest_demo.evaluation.estimate.split import Split, split
from rest_demo.evaluation.estimate.sweep import Samples, Sweep
from rest_demo.evaluation.estimate.tokens import AnswerEncoder, count_mismatch, index_tokens
from rest_demo.evaluation.machine import Machine
from rest_demo.evaluation.offline import replayable
from rest_demo.evaluation.reports.table import label_of
from rest_demo.evaluation.workload import Workload
from rest_demo.inputs.logs import Entry
from rest_demo.model.tokenizer_files import load_tokenizer

_SWEEP_SHARE, _REPEATS_SHARE = 1 / 4, 1 / 6  # of the main sample's tokens
_TRUSTED_CONVERSATIONS = 30
_SLOW_DRAFTS = 0.85  # warn if drafting as it was timed leaves less of the speedup than this


@dataclass(frozen=True, kw_only=True)
class Question:
    workload: str  # its name
    methods: Sequence[str]
    model: ModelChoice
    settings: Settings  # its seed draws the sample
    machine: Machine
    draft_tokens: Size | None  # None leaves each method the size that suits it
    holdout: float
    sample_tokens: int
    newest_first: bool

    def __post_init__(self) -> None:
        if not self.methods:
            raise UserError("Name at least one drafter.")
        for name in self.methods:
            replayable(name)
        if isinstance(self.draft_tokens, int) and self.draft_tokens > self.machine.largest_tree:
            raise UserError(
                f"Passes were measured only up to {self.machine.largest_tree} nodes, so no speed "
                "is projected beyond that. Lower --draft-tokens."
            )


def estimate(
    logged: Sequence[Entry],
    workloads: Sequence[Workload],
    question: Question,
    progress: Progress = silent,
) -> dict[str, Any]:
    """The answers in `workloads` count as later than the logged ones."""
    choice = question.model
    if workloads:
        tokenizer = workloads[0].load_tokenizer(choice.name, choice.trust_remote_code)
    else:
        tokenizer = load_tokenizer(choice)
    recorded = [pair for workload in workloads for pair in _as_logged(workload, tokenizer)]
    entries = [*logged, *(entry for entry, _ in recorded)]
    cases, encoder = {entry.messages: case for entry, case in recorded}, AnswerEncoder(tokenizer)

    def encode(answer: Answer) -> Case:
        """A workload's answers keep their own tokens, and the model's top choices."""
        return cases.get(answer.messages[: answer.index + 1]) or Case(*encoder.encode(answer))

    # 1. Split: whole conversations, the earlier from the later, and repeats apart.
    found, notes = conversations_of(entries, question.newest_first)
    parts = split(found, question.holdout, progress)

    # 2. Index the earlier part.
    indexed = index_tokens(parts.earlier, tokenizer, progress)
    if len(indexed) < len(parts.earlier):
        notes.append(f"Only {len(indexed):,} conversations fit in the datastore: the newest ones.")
    sweep = Sweep(
        indexed, vocabulary_size(tokenizer), question.settings, question.machine, progress
    )

    # 3. Replay a sample of the later part.
    tokens, seed = question.sample_tokens, question.settings.seed
    main = draw(parts.new, encode, tokens, seed)
    repeated = draw(parts.repeated, encode, tokens * _REPEATS_SHARE, seed)
    samples = Samples(main, main.within(tokens * _SWEEP_SHARE), repeated)
    methods = sweep.run(question.methods, samples, question.draft_tokens)
    methods = {name: {"label": label_of(name), **method} for name, method in methods.items()}
    notes += [f"{change}: {count:,}." for change, count in encoder.changes.items()]

    # 4. Recommend.
    tested = len({case.conversation for case in main.cases})
    advice = recommend(methods, tested, count_mismatch(logged, tokenizer))
    best = methods[advice["method"]] if advice["method"] and advice["verdict"] != "no" else None
    return {
        "format": "rest-demo-estimate",
        "version": 1,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "recommendation": advice,
        "workload": _workload(question.workload, len(entries), found, parts),
        "tokenizer": _name(tokenizer),
        "tokenizer_is_default": choice.name is None and not workloads,
        "datastore": {
            "conversations": len(indexed),
            "tokens": sweep.datastore.tokens,
            "bytes": sweep.datastore.nbytes,
        },
        "sample": _sampled(main) | {"seed": seed, "sweep_answers": len(samples.sweep.cases)},
        "projection": question.machine.described(),
        "methods": methods,
        "notes": notes + parts.notes,
        "warnings": parts.warnings + _warnings(question, tested, best),
    }


def _as_logged(workload: Workload, tokenizer: Any) -> Iterator[tuple[Entry, Case]]:
    for case in workload.encoded(tokenizer).answers:
        # A workload may give only the tokens.
        prompt = case.prompt or tokenizer.decode(case.prompt_ids, skip_special_tokens=True)
        answer = case.answer or tokenizer.decode(case.token_ids, skip_special_tokens=True)
        history = [(message.role, message.content) for message in case.history]
        entry = Entry(
            (*history, ("user", prompt), ("assistant", answer)),
            written_from=len(history),
            truncated=case.text[-1] not in tokenizer.all_special_ids,
            category=case.category,
        )
        yield entry, case


def _workload(name: str, rows: int, found: list[Conversation], parts: Split) -> dict[str, Any]:
    return {
        "name": name,
        "rows": rows,
        "conversations": len(found),
        "answers": sum(len(conversation.answers) for conversation in found),
        "earlier_conversations": len(parts.earlier),
        "new_conversations": parts.later[Likeness.NEW],
        "exact_repeats": parts.later[Likeness.EXACT],
        "near_repeats": parts.later[Likeness.NEAR],
        "new_answers": len(parts.new),
        "repeated_answers": len(parts.repeated),
        "categories": dict(Counter(conversation.category for conversation in found).most_common()),
    }


def _sampled(sample: Sample) -> dict[str, Any]:
    return {
        "answers": len(sample.cases),
        "answer_tokens": sum(len(case.token_ids) for case in sample.cases),
        "prompt_tokens": sum(len(case.prompt_ids) for case in sample.cases),
    }


def _name(tokenizer: Any) -> str:
    """A folder goes by its own name, without its path."""
    name = str(tokenizer.name_or_path)
    return Path(name).resolve().name if Path(name).is_dir() else name


def _warnings(question: Question, tested: int, best: dict[str, Any] | None) -> list[str]:
    found = []
    if question.machine.is_example:
        found.append(
            f"The machine is an example: {question.machine.description}. For your own, give "
            "--card and --parameters, or --costs."
        )
    if best and best["speedup_with_timed_drafts"] < _SLOW_DRAFTS * best["projected_speedup"]:
        found.append(
            "The gain depends on guessing quickly. In this replay, Python took "
            f"{1000 * best['draft_seconds_per_step']:.1f} ms to draft each tree. At "
            f"that pace, the projected speedup falls to {best['speedup_with_timed_drafts']:.2f}."
        )
    if tested < _TRUSTED_CONVERSATIONS:
        found.append(
            f"The figures are rough, since they rest on few conversations: {tested}. Give more "
            "logs or, if only a sample of them was replayed, raise --sample."
        )
    return found
