"""The answer as it grows, a token at a time, and the rules for when it ends."""

from typing import TYPE_CHECKING

from rest_demo.base.settings import Settings
from rest_demo.core.records import FinishReason
from rest_demo.model.chat_template import turn_format
from rest_demo.model.spelling import Speller
from rest_demo.model.stops import StopStrings
from rest_demo.model.tokenizer import detokenize

if TYPE_CHECKING:
    from rest_demo.model.model import Model


_PROMPT_END = 16  # tokens, which is enough to hold a tag that opens thinking


class Text:
    def __init__(
        self, model: "Model", prompt: list[int], settings: Settings, begun: int = 0
    ) -> None:
        """The prompt's last `begun` tokens are the start of the answer, from an earlier run."""
        self.tokens = list(prompt[: len(prompt) - begun])  # the prompt, and all that was written
        self.finish_reason: FinishReason | None = None
        self.thinking_end = 0  # what was written before this place in `tokens` is thinking
        self._model, self._settings, self._start = model, settings, len(prompt)
        self._speller = Speller(model.tokenizer, self.tokens[-1])
        self._stops = StopStrings(settings.stop, model.tokenizer, model.special_tokens)
        self._marks = turn_format(model.tokenizer)
        # The turn with its control tokens. It is kept only for a model that can think.
        self._turn = self._marks.opened_by(detokenize(model.tokenizer, self.tokens[-_PROMPT_END:]))
        self._written = ""
        self._ends: list[int] = []  # for each new token, where in `_written` it ends
        self.begun_thinking = ""
        for token in prompt[len(self.tokens) :]:
            self.tokens.append(token)
            self._spell(token)
            if self.thinking_end == len(self.tokens):
                self.begun_thinking = self._stops.without_marks(self._written)
        self.begun_text = self._stops.without_marks(self._written)
        # Both are offsets into `_written`. Text that may be the start of a stop string is not
        # shown yet, unless the earlier run has already shown it.
        self._shown, self._cleared = len(self._written), self._stops.cleared(self._written, 0)

    @property
    def room(self) -> int:
        """How many more tokens may be written."""
        end = min(self._start + self._settings.max_new_tokens, self._model.context_limit)
        return end - len(self.tokens)

    @property
    def answer(self) -> tuple[int, ...]:
        """The new tokens, without any that overlap a stop string."""
        new = self.tokens[self._start :]
        if self.finish_reason == "stop":
            new = new[: sum(end <= len(self._written) for end in self._ends)]
        return tuple(new)

    def extend(self, tokens: list[int]) -> list[str]:
        """Add tokens, stopping if the answer ends. Returns the new text to show after each one."""
        pieces = []
        for token in tokens:
            if self.finish_reason:
                break
            self._append(token)
            self._spell(token)
            self._ends.append(len(self._written) + len(self._speller.unfinished))
            self._cut_at_stop()
            pieces.append(self._show())
        return pieces

    def _append(self, token: int) -> None:
        self.tokens.append(token)
        if token in self._model.end_tokens:
            self.finish_reason = "end"
        elif len(self.tokens) - self._start == self._settings.max_new_tokens:
            self.finish_reason = "length"
        elif not self.room:
            self.finish_reason = "context"

    def _spell(self, token: int) -> None:
        """Control tokens are hidden, except those that mark thinking."""
        if self._marks.thinking_end and token not in self._model.end_tokens:
            self._turn += detokenize(self._model.tokenizer, [token])
            thinking, answer = self._marks.split(self._turn)
            if thinking and not answer:
                self.thinking_end = len(self.tokens)
        if token in self._stops.marks:
            self._written += self._speller.flush() + self._stops.marks[token]
        elif token not in self._model.special_tokens or self.thinking_end == len(self.tokens):
            self._written += self._speller.add(token)
        if self.finish_reason:
            self._written += self._speller.flush()

    def _cut_at_stop(self) -> None:
        place = self._stops.find(self._written, self._cleared)
        if place is None:
            return
        # A stop string that is only the end token's name cuts nothing: the model ended by itself.
        if self.finish_reason != "end" or self._stops.without_marks(self._written[place:]):
            self._written, self.finish_reason = self._written[:place], "stop"

    def _show(self) -> str:
        self._cleared = self._stops.cleared(self._written, self._cleared)
        start = self._shown
        self._shown = max(start, len(self._written) if self.finish_reason else self._cleared)
        return self._stops.without_marks(self._written[start : self._shown])
