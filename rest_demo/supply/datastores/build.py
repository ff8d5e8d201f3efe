"""Building a datastore: read, tokenize, and sort one shard at a time, in bounded memory."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

from rest_demo.base.errors import UserError
from rest_demo.base.fingerprint import (
    digest,
    pipeline_fingerprint,
    tokenizer_fingerprint,
    vocabulary_size,
)
from rest_demo.base.progress import Progress, silent
from rest_demo.core.datastore.manifest import MANIFEST, MAX_SHARDS, Manifest, ShardInfo
from rest_demo.core.datastore.shard import ShardBuilder
from rest_demo.core.datastore.store import Datastore
from rest_demo.inputs.documents import Corpus, Document
from rest_demo.inputs.text import split_text
from rest_demo.supply.datastores.target import Target, writing
from rest_demo.supply.datastores.tokenizing import encoder_for

SHARD_TOKENS, LARGEST_SHARD_TOKENS = 2**25, 2**28
_READER_VERSION = 5  # a build resumes by counting documents, so raise it when they are cut anew
_MOST_MADE_UP = 7  # transformers has this many roles for special tokens
_SORTERS = 2  # shards being sorted while the next is tokenized; this bounds the memory
_REPORT_EVERY_TOKENS = 2**16


def build(
    corpus: Corpus,
    folder: Path,
    tokenizer: Any,
    progress: Progress = silent,
    *,
    append: bool = False,
    max_tokens: int | None = None,
    shard_tokens: int | None = None,
) -> Datastore:
    """Index `corpus` in `folder`, in place of the datastore there or, with `append`, beside it."""
    key = corpus_key(corpus, tokenizer, max_tokens)
    with writing(folder, progress) as target:
        write_corpus(corpus, key, target, tokenizer, progress, append, max_tokens, shard_tokens)
        return Datastore.open(folder)


def next_shard_tokens(written: int) -> int:
    """Shards grow with the corpus, since a step searches each of them.

    Sorting takes 12 bytes a token, so a large build needs about as much memory as its index will.
    """
    return min(max(3 * written, SHARD_TOKENS), LARGEST_SHARD_TOKENS)


def build_from_texts(
    texts: Iterable[str],
    folder: str | Path,
    tokenizer: Any,
    progress: Progress = silent,
    *,
    origin: str = "texts",
) -> Datastore:
    """A datastore in `folder` with one document for each text."""
    return build(corpus_of_texts(list(texts), origin), Path(folder), tokenizer, progress)


def corpus_of_texts(texts: Sequence[str], origin: str) -> Corpus:
    def documents() -> Iterator[Document]:
        done = 0
        for number, text in enumerate(texts, 1):
            for index, piece in enumerate(split_text([text])):
                done += len(piece)
                yield Document(origin, piece, number if len(texts) > 1 else 0, index > 0, done)

    return Corpus(origin, digest(list(texts)), sum(map(len, texts)), documents)


def corpus_key(
    corpus: Corpus, tokenizer: Any, max_tokens: int | None = None, chats: bool = True
) -> str:
    """Names a corpus in a manifest, so that it is not added twice."""
    rendering = (tokenizer.chat_template, tokenizer.eos_token) if chats else None
    return digest(corpus.key, tokenizer_fingerprint(tokenizer), rendering, max_tokens)


def cutting_key(tokenizer: Any, chats: bool = True) -> str:
    """All that decides how a corpus is cut into tokens. Only `chats` need the template."""
    rendering = (tokenizer.chat_template, tokenizer.special_tokens_map) if chats else None
    return digest(pipeline_fingerprint(tokenizer), rendering, _READER_VERSION)


def write_corpus(
    corpus: Corpus,
    key: str,
    target: Target,
    tokenizer: Any,
    progress: Progress,
    append: bool = False,
    max_tokens: int | None = None,
    shard_tokens: int | None = None,
) -> None:
    earlier = _to_extend(target.folder, tokenizer, corpus.origin, key) if append else None
    room = MAX_SHARDS - (len(earlier.shards) if earlier else 0)
    used = target.resume(digest(key, shard_tokens, cutting_key(tokenizer)))
    if used:
        progress(f"Resuming after {len(target.finished)} finished shards", 1, 1)
    written = sum(info.tokens for info, _ in target.finished)
    documents = islice(corpus.documents(), used, None)
    label = f"Indexing {corpus.origin}"
    encoded = encoder_for(tokenizer).stream(documents, corpus.report)
    stream = _limited(encoded, written, max_tokens, corpus.size, label, progress)

    sorting: deque[tuple[Future[ShardInfo], int]] = deque()

    def note_finished(leaving: int) -> None:
        while sorting and (len(sorting) > leaving or sorting[0][0].done()):
            future, end = sorting[0]
            target.note(future.result(), end)
            sorting.popleft()

    def sort(builder: ShardBuilder) -> ShardInfo:
        return target.write(builder.sort())

    def finish(builder: ShardBuilder) -> None:
        is_large = builder.tokens > 2 * SHARD_TOKENS  # and then sorted alone
        note_finished(leaving=0 if is_large else _SORTERS - 1)
        if len(target.finished) + len(sorting) >= room:
            raise UserError(
                f"A datastore holds at most {MAX_SHARDS:,} shards. Raise --shard-tokens."
            )
        sorting.append((sorters.submit(sort, builder), used))

    builder = ShardBuilder(vocabulary_size(tokenizer))
    with ThreadPoolExecutor(_SORTERS) as sorters:
        try:
            for document, tokens in stream:
                # A shard ends between documents, unless one of them is a large part of a shard.
                full = shard_tokens or next_shard_tokens(written)
                if builder.tokens >= full * (1.25 if document.continues else 1):
                    finish(builder)
                    written += builder.tokens
                    builder = ShardBuilder(builder.vocabulary)
                builder.add(tokens, document.name, document.line, document.continues)
                used += 1
                note_finished(leaving=_SORTERS)
            if builder.tokens:
                finish(builder)
        finally:
            note_finished(leaving=0)
    if not target.finished:
        skipped = "".join(f" {line}" for line in corpus.report.skipped_lines(most=5))
        raise UserError(f"There is no text in {corpus.origin}.{skipped} Give it some to index.")
    corpus.report.cut_short = sum(info.tokens for info, _ in target.finished) == max_tokens
    commit(target, tokenizer, corpus.origin, key, earlier)
    progress(label, 1, 1)


def commit(
    target: Target, tokenizer: Any, origin: str, key: str, earlier: Manifest | None = None
) -> None:
    """Make the target's finished shards the datastore, after those of `earlier`."""
    shards = tuple(info for info, _ in target.finished)
    target.commit(
        Manifest(
            tokenizer=tokenizer_name(tokenizer),
            tokenizer_fingerprint=tokenizer_fingerprint(tokenizer),
            vocabulary=vocabulary_size(tokenizer),
            origin=f"{earlier.origin}; {origin}" if earlier else origin,
            corpora=(*earlier.corpora, key) if earlier else (key,),
            shards=earlier.shards + shards if earlier else shards,
        )
    )


def tokenizer_name(tokenizer: Any) -> str:
    name = str(tokenizer.name_or_path)
    return str(Path(name).resolve()) if name and Path(name).is_dir() else name


def check_tokenizer(store: Datastore, tokenizer: Any) -> None:
    built_for = (store.manifest.tokenizer_fingerprint, store.manifest.vocabulary)
    is_same = built_for == (tokenizer_fingerprint(tokenizer), vocabulary_size(tokenizer))
    if not (is_same or _has_made_up_tokens(store.manifest, tokenizer)):
        raise UserError(
            f"The datastore {store.name} was built for the tokenizer of {store.manifest.tokenizer}"
            f", and {tokenizer.name_or_path} has another. Use that model, or build the datastore "
            f"again with --model {tokenizer.name_or_path}."
        )


def _has_made_up_tokens(manifest: Manifest, tokenizer: Any) -> bool:
    """Whether an earlier release built it for this very model.

    That release loaded a tokenizer by the class that its files name. A class adds its usual
    special tokens, such as `<unk>`, after the file's own, which changes the fingerprint.
    """
    extra = manifest.vocabulary - vocabulary_size(tokenizer)
    return manifest.tokenizer == tokenizer_name(tokenizer) != "" and 0 < extra <= _MOST_MADE_UP


def _to_extend(folder: Path, tokenizer: Any, origin: str, key: str) -> Manifest | None:
    if not (folder / MANIFEST).exists():
        return None
    store = Datastore.open(folder)
    check_tokenizer(store, tokenizer)
    if store.manifest.tokenizer_fingerprint != tokenizer_fingerprint(tokenizer):
        raise UserError(f"{folder} is from an earlier release. Build it again, with every corpus.")
    if key in store.manifest.corpora:
        raise UserError(f"{folder} already holds {origin}. Name only what is new.")
    return store.manifest


def _limited(
    encoded: Iterable[tuple[Document, Sequence[int]]],
    count: int,
    max_tokens: int | None,
    size: float | None,
    label: str,
    progress: Progress,
) -> Iterator[tuple[Document, Sequence[int]]]:
    """The documents' tokens, until `count` of them so far has grown to `max_tokens`."""
    progress(label, 0, 1 if size or max_tokens else None)
    reported = count
    for document, tokens in encoded:
        if max_tokens is not None:
            tokens = tokens[: max_tokens - count]
        count += len(tokens)
        yield document, tokens
        if count == max_tokens:
            return
        if count - reported >= _REPORT_EVERY_TOKENS:
            reported = count
            shares = [document.done / size] if size else []
            shares += [count / max_tokens] if max_tokens else []
            # The last shard's sort is still to come when the reading ends.
            progress(label, 0.95 * max(shares) if shares else count, 1 if shares else None)
