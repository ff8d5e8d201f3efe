"""The turns in a row of a chat dataset, an instruction set or a chat API's log.

A malformed row raises `ValueError`, to which the caller adds the file and the line.
"""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from rest_demo.corpus import names
from rest_demo.corpus.documents import Turn
from rest_demo.corpus.names import normal

_ROLES = {
    **dict.fromkeys(("human", "prompter"), "user"),
    **dict.fromkeys(("gpt", "chatgpt", "bot", "bing", "bard", "model", "ai"), "assistant"),
    **dict.fromkeys(("function", "observation"), "tool"),
    "function_call": "assistant",
    "developer": "system",
}
_TYPED_ROLES = {"function_call": "assistant", "function_call_output": "tool"}
_SAYINGS = ("content", "value", "text", "parts", "refusal")
_CALLS = ("tool_calls", "function_call")
_REQUESTS = ("request", "body", "params", "kwargs", "input")  # what a log wraps a request in
_REPLIES = ("body", "choices", "candidates", "message", "output", "result")  # and a response
_LOGGED_REPLY = ("response", "choices", "candidates", "completion", "result", "message")
_SIGNS_OF_A_LOG = {"role", "finish_reason", "finishReason", "stop_reason", "usage", *_REPLIES}
_STRUCTURE = re.compile(r"""\s*[\[{][\s\[{]*["'\]}]""")
_MAX_LITERAL_CHARACTERS = 2**18  # Python's parser needs far more memory than JSON's


def is_chat(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and _turn(value[0]) is not None


def unwrapped(row: dict[str, Any]) -> dict[str, Any]:
    """With the fields of a logged request beside the row's own."""
    for name in _REQUESTS:
        inner = _parsed(row.get(name))
        if isinstance(inner, dict):
            inner = {normal(key): value for key, value in inner.items()}
            if inner.keys() & {*names.CHAT, *_REQUESTS, "contents", "prompt"}:
                row = inner | {key: value for key, value in row.items() if key != name}
    return row


def chat_field(row: dict[str, Any]) -> str | None:
    """The field that holds the row's list of turns."""
    for name in names.CHAT:
        if holds_turns(row.get(name), name):
            return name
    return next((name for name in ("contents", *names.ASK) if is_chat(row.get(name))), None)


def ask_field(row: dict[str, Any]) -> str | None:
    """The field that holds the row's instruction or question."""
    speakers = ("user", "human") if "assistant" in row else ()  # else a `user` is someone's name
    present = [name for name in (*names.ASK, *speakers) if name in row]
    return next((name for name in present if _present(row[name])), present[0] if present else None)


def reply_fields(row: dict[str, Any]) -> list[str]:
    logged = [name for name in _LOGGED_REPLY if name in row and reply_of(row[name], plain=False)]
    return logged + [name for name in names.REPLY if name in row]


def conversation(row: dict[str, Any], chat: str | None, ask: str | None) -> dict[str, list[Turn]]:
    """The row's turns in order, by the field that each came from. Give a `chat` or an `ask`."""
    found: dict[str, list[Turn]] = {}
    if chat:
        found[chat] = turns_of(row[chat], chat)
    elif ask:
        if isinstance(row.get("history"), list):
            found["history"] = turns_of(row["history"], "history")
        found |= _instruction(row, ask)
    turns = [turn for some in found.values() for turn in some]
    system = next((name for name in names.SYSTEM if _said(row.get(name)).strip()), None)
    if system and turns and turns[0][0] != "system":
        found = {system: [("system", _said(row[system]))], **found}
    answered = turns[-1][1] if turns and turns[-1][0] == "assistant" else None
    for name in reply_fields(row):
        reply = reply_of(row[name])
        # Beside a finished chat, an `answer` is a label, and a response is often its last turn.
        if answered is not None and (name not in _LOGGED_REPLY or _joined(reply) in answered):
            continue
        if reply:
            return found | {name: reply}
    return found


def logged_reply(row: dict[str, Any]) -> dict[str, list[Turn]]:
    """A response with no request beside it, as in the output of a batch."""
    for name in _LOGGED_REPLY:
        if reply := reply_of(row.get(name), plain=False):
            return {name: reply}
    return {}


def turns_of(value: Any, field: str) -> list[Turn]:
    """Turns with roles, pairs of question and answer, or bare strings that alternate."""
    turns: list[Turn] = []
    for index, item in enumerate(_parsed(value)):
        if isinstance(item, str):
            turns.append(("user" if field == "turns" or index % 2 == 0 else "assistant", item))
        elif turn := _turn(item):
            turns.append(turn)
        elif pair := _pair(item):
            turns += zip(("user", "assistant"), pair, strict=True)
        elif not (isinstance(item, dict) and item.get("type") == "reasoning"):
            raise ValueError(f"turn {index + 1} of {field!r} lacks a role or its text")
    return turns


def text_of_turn(row: dict[str, Any]) -> str | None:
    """If the row is one turn of a chat, what it says."""
    turn = _turn(row) if "role" in row else None
    return turn and turn[1]


def holds_turns(value: Any, field: str) -> bool:
    if not isinstance(value, str):
        return isinstance(value, list)
    parsed = None if field in names.TEXT else _parsed(value)
    return isinstance(parsed, list) and (field in names.CHAT or is_chat(parsed))


def _instruction(row: dict[str, Any], ask: str) -> dict[str, list[Turn]]:
    value = row[ask]
    if isinstance(value, list):
        return {ask: turns_of(value, "turns")}
    if isinstance(value, dict | bytes):
        raise ValueError(f"its field {ask!r} is not text")
    text = "" if value is None else str(value)
    found: dict[str, list[Turn]] = {ask: []}
    for name in names.ASK_WITH:
        extra = _said(row.get(name)) if name != ask else ""
        # A ready-made `prompt` holds its input already.
        if extra.strip() and not (ask == "prompt" and extra.strip() in text):
            text += "\n\n" + extra
            found[name] = []
    return found | {ask: [("user", text)]}


def _turn(item: Any) -> Turn | None:
    if not isinstance(item, dict):
        return None
    turn = {normal(name): value for name, value in item.items()}
    if typed := _TYPED_ROLES.get(str(turn.get("type"))):
        return typed, _part(turn)
    role = turn.get("role") or turn.get("from") or turn.get("speaker")
    if not isinstance(role, str) or not turn.keys() & {*_SAYINGS, *_CALLS}:
        return None
    said = next((turn[name] for name in _SAYINGS if _present(turn.get(name))), "")
    calls = [call for name in _CALLS for call in _listed(turn.get(name))]
    text = "\n".join(filter(None, [_said(said), *map(_call, calls)]))
    return _ROLES.get(normal(role), normal(role)), text


def _pair(item: Any) -> tuple[str, str] | None:
    if isinstance(item, dict):
        turn = {normal(name): value for name, value in item.items()}
        sides = (("user", "human", *names.ASK), ("assistant", "bot", "gpt", *names.REPLY))
        item = [next((turn[name] for name in side if name in turn), None) for side in sides]
    if isinstance(item, list) and len(item) == 2 and all(isinstance(text, str) for text in item):
        return item[0], item[1]
    return None


def reply_of(value: Any, plain: bool = True) -> list[Turn]:
    """The turns in a response. Unless `plain`, it must be an API's: `choices` may be a quiz's."""
    # A string is a logged response only if it says so. Otherwise the model answered in JSON.
    logged = not isinstance(value, str) or re.search("""["'](role|choices)["']""", value)
    parsed = _parsed(value) if logged else value
    first = parsed[0] if isinstance(parsed, list) and parsed else parsed
    if (
        isinstance(first, dict)
        and (plain or first.keys() & _SIGNS_OF_A_LOG)
        and (found := _logged(parsed))
    ):
        return found
    failed = isinstance(value, dict) and value.keys() & {"error", "status_code", *_REPLIES}
    text = _said(value) if plain and not failed else ""
    return [("assistant", text)] if text.strip() else []


def _logged(value: Any) -> list[Turn]:
    if isinstance(value, list):
        return [turn for item in value if isinstance(item, dict) for turn in _logged(item)]
    if turn := _turn(value):
        return [turn]
    for name in (*_REPLIES, "content"):
        if isinstance(value.get(name), list | dict) and (found := _logged(value[name])):
            return found
    keys = ("content", "text", "parts", "output_text", "response", "completion")
    text = next(filter(None, (_said(value.get(name)) for name in keys)), "")
    if value.get("type") == "tool_use":
        text = _call(value)
    return [("assistant", text)] if text else []


def _said(value: Any) -> str:
    """The text of a turn's content, which may be a list of parts. Pictures and sound have none."""
    if isinstance(value, list):
        parts = [part for part in map(_part, value) if part]
        plain = all(isinstance(part, dict) and part.get("text") for part in value)
        return ("" if plain else "\n").join(parts)
    return _part(value) if isinstance(value, dict) and "type" in value else _text(value)


def _part(part: Any) -> str:
    if not isinstance(part, dict):
        return _text(part)
    kind = part.get("type")
    if kind in ("tool_use", "function_call"):
        return _call(part)
    if kind in ("tool_result", "function_call_output"):
        return _said(part.get("content") or part.get("output"))
    if call := part.get("functionCall") or part.get("function_call"):
        return _call(call)
    return _text(part.get("text") or part.get("functionResponse"))


def _call(call: Any) -> str:
    """As most models write a tool call: one JSON object with its name and arguments."""
    if not isinstance(call, dict):
        return _text(call)
    function = call["function"] if isinstance(call.get("function"), dict) else call
    given = (function.get(name) for name in ("arguments", "input", "args"))
    arguments = next((value for value in given if value is not None), {})
    return _text({"name": function.get("name"), "arguments": _parsed(arguments)})


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None or isinstance(value, bytes) else str(value)


def _parsed(value: Any) -> Any:
    """A CSV cell holds a list or an object as JSON, or as Python prints it."""
    if isinstance(value, str) and _STRUCTURE.match(value):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
        if len(value) <= _MAX_LITERAL_CHARACTERS:
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return ast.literal_eval(value.strip())
    return value


def _present(value: Any) -> bool:
    return value is not None and value != "" and value != []


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _joined(turns: list[Turn]) -> str:
    return "".join(text for _, text in turns).strip()
