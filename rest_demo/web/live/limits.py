"""What one visitor may ask of a shared server. Each field is a flag of `rest-demo serve`."""

from dataclasses import dataclass, field
from typing import Any

from rest_demo.base.errors import UserError
from rest_demo.base.settings import MAX_PROMPT_CHARACTERS, Request


def _limit(default: int, help: str, low: int, high: int) -> Any:
    return field(default=default, metadata={"help": help, "range": (low, high)})


@dataclass(frozen=True, kw_only=True)
class Limits:
    token_limit: int = _limit(1024, "the most new tokens in a run", 1, 32768)
    prompt_limit: int = _limit(
        20_000, "the most characters in a prompt, earlier turns included", 1, MAX_PROMPT_CHARACTERS
    )
    queue_limit: int = _limit(32, "the most runs that may wait for the device", 0, 500)

    def check_tokens(self, tokens: object, fix: str = "Ask for fewer.") -> None:
        """Call it before `Settings` sees the number, which would state a wider range."""
        if not isinstance(tokens, int) or isinstance(tokens, bool) or tokens < 1:
            raise UserError(
                f"New tokens must be a whole number from 1 to {self.token_limit:,}, "
                f"not {tokens!r:.40}."
            )
        if tokens > self.token_limit:
            raise UserError(
                f"This server writes at most {self.token_limit:,} new tokens, not {tokens:,}. {fix}"
            )

    def check(self, request: Request) -> None:
        settings = request.settings
        self.check_tokens(settings.max_new_tokens)
        characters = sum(map(len, (request.prompt, settings.system, *settings.stop)))
        characters += sum(len(message.content) for message in request.history)
        characters += len(request.begun_ids)  # each token is at least one character
        if characters <= self.prompt_limit:
            return
        size = (
            f"{characters:,} characters, counting any system prompt and stop strings, "
            f"but this server takes {self.prompt_limit:,}"
        )
        if request.begun_ids:
            raise UserError(f"The answer cannot go on: the conversation already has {size}.")
        if request.history:
            raise UserError(
                f"With this reply the conversation has {size}. "
                "Shorten the reply, or start a new conversation."
            )
        raise UserError(f"The prompt has {size}. Shorten it.")
