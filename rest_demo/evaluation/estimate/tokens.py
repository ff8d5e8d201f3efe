"""Logged text as the tokens that the model saw and wrote."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from rest_demo.base.errors import UserError
from rest_demo.base.progress import Progress
from rest_demo.evaluation.estimate.conversations import Answer, Conversation
from rest_demo.inputs.documents import Document, Turn
from rest_demo.inputs.logs import Entry
from rest_demo.inputs.report import Report
from rest_demo.inputs.text import split_text
from rest_demo.model.chat_template import render, roles_left_out, turn_format
from rest_demo.supply.datastores.tokenizing import encoder_for

MOST_INDEXED_CHARACTERS = 80_000_000  # about 20M tokens
MOST_PROMPT_TOKENS, MOST_ANSWER_TOKENS = 8192, 1024
_MOST_CHARACTERS_A_TOKEN = 16  # so that a huge text is cut before it is tokenized
_COUNTED_ANSWERS = 200
_FAR_APART, _SLACK_TOKENS = 2, 8  # tokenizers differ, and a log counts an answer's framing too
_REPORT_EVERY = 200


def index_tokens(
    earlier: Sequence[Conversation], tokenizer: Any, progress: Progress
) -> list[list[np.ndarray]]:
    """The documents of the latest conversations that fit, as `datastore build` writes them."""
    count = characters = 0
    for conversation in reversed(earlier):
        characters += sum(len(text) for chat in conversation.chats for _, text in chat.messages)
        if count and characters > MOST_INDEXED_CHARACTERS:
            break
        count += 1
    kept = earlier[-count:]
    documents = (
        Document("", chat, at)
        for at, conversation in enumerate(kept)
        for chat in conversation.chats
    )
    tokens: list[list[np.ndarray]] = [[] for _ in kept]
    for document, ids in encoder_for(tokenizer).stream(documents, Report()):
        tokens[document.line].append(np.array(ids, np.uint32))
        if document.line % _REPORT_EVERY == 0:
            progress("Tokenizing the earlier part", document.line, count)
    progress("Tokenizing the earlier part", count, count)
    return tokens


def count_mismatch(entries: Sequence[Entry], tokenizer: Any) -> str | None:
    """Says so if the answers, as read, are far from the log's own counts of their tokens."""
    counted = [entry for entry in entries if entry.logged_tokens]
    sample = counted[:: len(counted) // _COUNTED_ANSWERS + 1]
    logged = sum(entry.logged_tokens or 0 for entry in sample)
    texts = [text for entry in sample for _, text in entry.messages[entry.written_from :]]
    encoder = encoder_for(tokenizer)
    ours = sum(len(encoder.text([piece])[0]) for text in texts for piece in split_text([text]))
    if max(logged, ours) <= _FAR_APART * min(logged, ours) + _SLACK_TOKENS * len(sample):
        return None
    return (
        f"By the log's own counts, {len(sample):,} of its answers have {logged:,} tokens, but as "
        f"read here they have {ours:,}. Either they were misread, or the log hides part of what "
        "the model wrote, or the tokenizer is not the model's. Check --field and --model."
    )


class AnswerEncoder:
    """`changes` counts the answers that could not be replayed just as they were logged."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._marks = turn_format(tokenizer)
        ends = (self._marks.end_token, tokenizer.eos_token_id)
        self._end = [token for token in ends if token is not None][:1]
        self.changes: Counter[str] = Counter()

    def encode(self, answer: Answer) -> tuple[list[int], list[int]]:
        """The prompt as the model was shown it, and the answer with the token that ends it."""
        shown = self._prompt(answer.messages[: answer.index])
        shown = shown[-MOST_PROMPT_TOKENS * _MOST_CHARACTERS_A_TOKEN :]
        logged = answer.text.removeprefix(self._marks.opened_by(shown))
        text = logged[: MOST_ANSWER_TOKENS * _MOST_CHARACTERS_A_TOKEN]
        prompt, whole = self._ids(shown), self._ids(shown + text)
        # The model wrote after the prompt's last token, so no token of its own can straddle it.
        written = whole[len(prompt) :] if whole[: len(prompt)] == prompt else self._ids(text)
        if not answer.truncated and text == logged:
            written += self._end
        if len(prompt) > MOST_PROMPT_TOKENS:
            self.changes[f"Prompts cut to their last {MOST_PROMPT_TOKENS:,} tokens"] += 1
        if len(written) > MOST_ANSWER_TOKENS:
            self.changes[f"Answers cut to their first {MOST_ANSWER_TOKENS:,} tokens"] += 1
        return prompt[-MOST_PROMPT_TOKENS:], written[:MOST_ANSWER_TOKENS]

    def _prompt(self, turns: Sequence[Turn]) -> str:
        if not turns:
            self.changes["Answers that were logged without their request"] += 1
            turns = [("user", "")]
        if self._tokenizer.chat_template:
            with suppress(UserError):
                text = render(self._tokenizer, turns, add_generation_prompt=True)
                for role in set(roles_left_out(self._tokenizer, turns, text)):
                    kind = role if role in ("system", "user", "assistant") else "tool"
                    self.changes[f"Prompts in which the chat template left out a {kind} turn"] += 1
                return text
            self.changes["Prompts read as plain text, since the chat template refused them"] += 1
        return "".join(f"{text}\n\n" for _, text in turns)

    def _ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False, verbose=False)
