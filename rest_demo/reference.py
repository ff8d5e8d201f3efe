"""All of REST in one file, written to be read. Try `python -m rest_demo.reference "PROMPT"`.

It is greedy, suits a Llama-like model, and imports nothing of ours. The rest of the package is a
faster and more general version of it, and tests check that both give the same trees and text.
"""

import argparse
import inspect
import json
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, DynamicCache, PreTrainedTokenizerFast

MAX_SUFFIX, MIN_SUFFIX, CONTINUATION, TREE_SIZE = 16, 2, 10, 64  # the paper's settings
END = -1  # follows each document, so that no match runs into the next
Branch = tuple[int, ...]  # a node of the draft tree, as the tokens from the root down to it


class Datastore:
    """The corpus, and its suffix array: every position, sorted by the text that starts there."""

    def __init__(self, documents: list[list[int]]) -> None:
        self.corpus = [token for document in documents for token in [*document, END]]
        self.suffixes = sorted(range(len(self.corpus)), key=lambda at: self.read(at, MAX_SUFFIX))

    def read(self, at: int, length: int) -> list[int]:
        return self.corpus[at : at + length]

    def find(self, phrase: list[int]) -> list[int]:
        """Where `phrase` occurs. Those positions are neighbours in the suffix array."""
        first = bisect_left(self.suffixes, phrase, key=lambda at: self.read(at, len(phrase)))
        last = bisect_right(self.suffixes, phrase, key=lambda at: self.read(at, len(phrase)))
        return self.suffixes[first:last]


@dataclass
class Trie:
    count: int = 0  # how many continuations pass through this node
    children: dict[int, "Trie"] = field(default_factory=dict)

    def nodes(self, branch: Branch = ()) -> Iterator[tuple[Branch, int]]:
        for token, child in sorted(self.children.items()):
            yield (*branch, token), child.count
            yield from child.nodes((*branch, token))


def match(store: Datastore, text: list[int]) -> list[list[int]]:
    """1. Find the longest suffix of the text that the corpus holds, and read what follows it."""
    for length in range(min(MAX_SUFFIX, len(text)), MIN_SUFFIX - 1, -1):
        if found := store.find(text[-length:]):
            return [store.read(at + length, CONTINUATION) for at in found]
    return []


def draft(continuations: list[list[int]], size: int) -> list[Branch]:
    """2. Merge the continuations into a trie. The tree is its root and its commonest nodes."""
    trie = Trie()
    for continuation in continuations:
        node = trie
        for token in continuation:
            if token == END:
                break
            node = node.children.setdefault(token, Trie())
            node.count += 1
    counts = dict(trie.nodes())
    commonest = sorted(counts, key=lambda branch: (-counts[branch], len(branch)))  # parents first
    return [(), *commonest[:size]]


def run(model: Any, cache: Any, tokens: list[int], **inputs: torch.Tensor) -> list[int]:
    """One pass, which adds the tokens to the KV cache. Returns the likeliest token after each."""
    # transformers renamed this argument in 5.27.
    name = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
    logits = model(input_ids=torch.tensor([tokens]), **inputs, **{name: cache}).logits
    return logits[0].argmax(-1).tolist()


def verify(model: Any, cache: Any, text: list[int], tree: list[Branch]) -> list[int]:
    """3. One pass gives the model's next token after every node. The root is the last token."""
    cached = len(text) - 1
    tokens = [branch[-1] if branch else text[-1] for branch in tree]
    positions = [cached + len(branch) for branch in tree]
    # The tree mask: a node sees the cached text, its ancestors and itself.
    sees = [[True] * cached + [node[: len(other)] == other for other in tree] for node in tree]
    mask = torch.where(torch.tensor([[sees]]), 0.0, -torch.inf)
    return run(model, cache, tokens, position_ids=torch.tensor([positions]), attention_mask=mask)


def commit(cache: Any, text: list[int], tree: list[Branch], choices: list[int]) -> list[int]:
    """4. Keep guesses while they equal the model's choice. Its last choice is the bonus token."""
    written: Branch = ()
    kept = list(range(len(text) - 1))  # rows of the KV cache
    while written in tree:
        node = tree.index(written)
        kept.append(len(text) - 1 + node)
        written = (*written, choices[node])
    for layer in cache.layers:  # drop rejected nodes; shapes are [1, heads, rows, head size]
        layer.keys, layer.values = layer.keys[:, :, kept], layer.values[:, :, kept]
    return list(written)


@torch.inference_mode()
def rest(model: Any, prompt: list[int], store: Datastore, size: int) -> Iterator[list[int]]:
    """Yield the tokens of each pass, for as long as the caller asks."""
    text, cache = list(prompt), DynamicCache()
    new = run(model, cache, prompt)[-1:]  # the prefill
    while True:
        yield new
        text += new  # the cache now holds all of the text but its last token
        tree = draft(match(store, text), size)
        choices = verify(model, cache, text, tree)
        new = commit(cache, text, tree, choices)


@torch.inference_mode()
def plain(model: Any, prompt: list[int]) -> Iterator[list[int]]:
    """The baseline: one pass, one token."""
    new, cache = prompt, DynamicCache()
    while True:
        new = run(model, cache, new)[-1:]
        yield new


def answer(passes: Iterator[list[int]], end_token: int | None, limit: int) -> tuple[list[int], int]:
    """The tokens up to the end token or the limit, and how many passes they took."""
    tokens: list[int] = []
    count = 0
    while len(tokens) < limit and end_token not in tokens:
        tokens += next(passes)
        count += 1
    if end_token in tokens:
        tokens = tokens[: tokens.index(end_token)]
    return tokens[:limit], count


def shipped_answers() -> list[str]:
    """The corpus: answers that SmolLM2 gave to other prompts."""
    package = Path(__file__).parent
    root = package if (package / "datastores").is_dir() else package.parent  # installed, or cloned
    files = sorted(root.glob("datastores/smollm2-answers/*.jsonl"))
    lines = [line for file in files for line in file.read_bytes().splitlines()]
    return [json.loads(line)["messages"][-1]["content"] for line in lines]


def main() -> None:
    parser = argparse.ArgumentParser(description="Answer a prompt with REST, and then without.")
    parser.add_argument("prompt")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--max-new-tokens", type=int, default=64)
    args = parser.parse_args()
    tokenizer: Any = PreTrainedTokenizerFast.from_pretrained(args.model)
    model = AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32)
    store = Datastore(tokenizer(shipped_answers(), add_special_tokens=False).input_ids)
    chat = [{"role": "user", "content": args.prompt}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True).input_ids

    ending = tokenizer.eos_token_id, args.max_new_tokens
    tokens, passes = answer(rest(model, prompt, store, TREE_SIZE), *ending)
    print(f"{tokenizer.decode(tokens)}\n\nREST: {len(tokens)} tokens in {passes} passes.")
    expected, passes = answer(plain(model, prompt), *ending)
    print(f"Plain: {passes} passes, for {'the same' if tokens == expected else 'ANOTHER'} text.")


if __name__ == "__main__":
    main()
