"""The answer as it grows, a token at a time, and the rules for when it ends."""

from typing import TYPE_CHECKING

from rest_demo.model.tokenizer import detokenize
from rest_demo.settings import Settings
from rest_demo.tracing.records import FinishReason

if TYPE_CHECKING:
    from rest_demo.model.model import Model

_LOOK_BACK = 4  # tokens; a character has at most four bytes


class Text:
    def __init__(self, model: "Model", prompt: list[int], settings: Settings) -> None:
        self.tokens = list(prompt)  # the prompt, and all that was written
        self.finish_reason: FinishReason | None = None
        self._model, self._settings, self._start = model, settings, len(prompt)
        self._silent = model.special_tokens
        # A token is decoded behind its neighbours, since alone it may lose a space or a byte.
        self._settled, self._pending = prompt[-_LOOK_BACK:], list[int]()
        self._written, self._shown = "", 0
        self._ends: list[int] = []  # for each new token, the least length of text that has it all

    @property
    def room(self) -> int:
        """How many more tokens may be written."""
        end = min(self._start + self._settings.max_new_tokens, self._model.context_limit)
        return end - len(self.tokens)

    @property
    def answer(self) -> tuple[int, ...]:
        """The new tokens, less any that reach into a stop string."""
        new = self.tokens[self._start :]
        if self.finish_reason == "stop":
            new = new[: sum(end <= len(self._written) for end in self._ends)]
        return tuple(new)

    def extend(self, tokens: list[int]) -> list[str]:
        """Add tokens until the answer ends. Returns the text that each one added lets us show."""
        pieces = []
        for token in tokens:
            if not self.finish_reason:
                pieces.append(self._add(token))
        return pieces

    def _add(self, token: int) -> str:
        self.tokens.append(token)
        if token in self._model.end_tokens:
            self.finish_reason = "end"
        elif not self.room:
            whole = len(self.tokens) - self._start == self._settings.max_new_tokens
            self.finish_reason = "length" if whole else "context"
        if token not in self._silent:
            self._pending.append(token)
        self._spell()
        stops = [self._written.find(stop, self._shown) for stop in self._settings.stop]
        if stops := [place for place in stops if place >= 0]:
            self._written, self.finish_reason = self._written[: min(stops)], "stop"
        piece = self._written[self._shown : len(self._written) - self._held_back()]
        self._shown += len(piece)
        return piece

    def _spell(self) -> None:
        tokenizer = self._model.tokenizer
        before = detokenize(tokenizer, self._settled)
        new = detokenize(tokenizer, self._settled + self._pending)[len(before) :]
        if new.endswith("\ufffd") and not self.finish_reason and len(self._pending) < 16:
            self._ends.append(len(self._written) + len(new))  # the rest of a character may follow
            return
        self._written += new
        self._ends.append(len(self._written))
        if self._pending:
            self._settled, self._pending = self._pending, []

    def _held_back(self) -> int:
        """The length of the text's end that may yet turn out to begin a stop string."""
        unshown = "" if self.finish_reason else self._written[self._shown :]
        for start in range(len(unshown) if self._settings.stop else 0):
            if any(stop.startswith(unshown[start:]) for stop in self._settings.stop):
                return len(unshown) - start
        return 0
