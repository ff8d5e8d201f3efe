"""The Compare tab: every drafter on one prompt."""

from rest_demo.teaching import compare, prompts
from rest_demo.ui import lab
from rest_demo.ui.server import Server


def build(server: Server) -> None:
    limit = server.most_tokens(compare.lanes())
    given = {
        "examples": {"Code": prompts.CODE, "Editing": prompts.EDIT, "Story": prompts.STORY},
        "tokens": min(compare.TOKENS, limit),
        "token_limit": limit,
    }
    lab.build(server, "compare", given)
