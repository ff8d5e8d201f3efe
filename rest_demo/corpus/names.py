"""The names that files give to their columns, in the order in which they are preferred."""

CHAT = ("messages", "conversations", "conversation")
TEXT = ("text", "content", "body", "document", "code")
ASK = ("prompt", "turns", "instruction", "question", "query", "problem", "input", "inputs")
ASK_WITH = ("question", "input", "context")  # what an instruction is about
REPLY = ("response", "completion", "output", "answer", "reply", "solution", "target", "targets")
SYSTEM = ("system", "system_prompt", "instructions")
KNOWN = frozenset((*CHAT, *TEXT, *ASK, *REPLY))


def normal(name: str) -> str:
    return " ".join(name.replace("\ufeff", "").lower().split())
