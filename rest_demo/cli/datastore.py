"""`rest-demo datastore`: build, import, describe, search, verify and export datastores."""

import argparse
import json
import shlex
import textwrap
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from rest_demo.base.errors import UserError
from rest_demo.cli import distill, options, reading
from rest_demo.cli.terminal import note, printable, progress_bar
from rest_demo.core.datastore.manifest import VERSION
from rest_demo.core.datastore.store import Datastore
from rest_demo.inputs.documents import Corpus
from rest_demo.inputs.files import corpus_of_paths
from rest_demo.inputs.folders import expand
from rest_demo.inputs.hub import corpus_of_dataset, dataset_named
from rest_demo.model.tokenizer_files import load_tokenizer
from rest_demo.supply.datastores.build import LARGEST_SHARD_TOKENS, build, check_tokenizer
from rest_demo.supply.datastores.catalog import open_built, open_datastore
from rest_demo.supply.datastores.export import ENGINES, MOST_TOKENS, export
from rest_demo.supply.datastores.phrases import look_up
from rest_demo.supply.datastores.shipped import is_shipped
from rest_demo.supply.datastores.target import check_target, is_datastore
from rest_demo.supply.datastores.upstream import import_index
from rest_demo.supply.datastores.verify import verify


def register(commands: Any) -> None:
    parser = commands.add_parser("datastore", help="build, import, describe or search a datastore")
    subcommands = parser.add_subparsers(required=True, metavar="ACTION")

    def add(name: str, run: Any, text: str) -> argparse.ArgumentParser:
        action = subcommands.add_parser(
            name, help=text, description=text[0].upper() + text[1:] + "."
        )
        action.set_defaults(run=run)
        if name in ("build", "import"):
            action.add_argument("--out", required=True, metavar="DIR", help="the folder to write")
        else:
            action.add_argument("store", metavar="DIR", help="folder, shipped name or repository")
        action.add_argument("--json", action="store_true", help="print one JSON object")
        options.add_model_options(action, tokenizer_only=True)
        return action

    building = add("build", _build, "index files, folders or a Hub dataset")
    flag = building.add_argument
    flag("sources", nargs="+", metavar="SOURCE", help="file, folder, hf:DATASET or smol-smoltalk")
    flag("--append", action="store_true", help="add to the datastore, instead of replacing it")
    flag("--max-tokens", metavar="N", help="stop after this many tokens, such as 100M")
    flag("--shard-tokens", metavar="N", help="tokens in each shard (default: 34M, growing to 268M)")
    reading.add_reading_options(building)
    flag("--as-text", action="store_true", help="read tables and notebooks as plain text")
    flag("--split", help="the split of a Hub dataset (default: train)")
    flag("--config", help="the configuration of a Hub dataset that has several")
    flag("--data-dir", help="read only this folder of a Hub dataset")
    flag = add("import", _import, "convert an .idx file of the REST authors' code").add_argument
    flag("file", metavar="FILE.idx")
    add("info", _info, "show a datastore's size, origin and tokenizer")
    flag = add("search", _search, "count a phrase, and show what follows it").add_argument
    flag("text", metavar="TEXT")
    flag("--limit", default="10", metavar="N", help="how many results to show (default: 10)")
    add("verify", _verify, "check every byte of a datastore against its hashes")
    flag = add("export", _export, "write a datastore's text for another engine").add_argument
    flag("--for", dest="engine", required=True, choices=ENGINES)
    flag("--out", required=True, metavar="FILE", help=".jsonl for sglang, .json for ik_llama.cpp")
    flag("--max-tokens", default="10M", metavar="N", help="the most tokens (default: 10M)")
    distill.register(subcommands)


def _build(args: argparse.Namespace) -> None:
    out = Path(args.out).expanduser()
    max_tokens = options.count(args, "max_tokens", options.MOST_TOKENS)
    shard_tokens = options.count(args, "shard_tokens", LARGEST_SHARD_TOKENS)
    check_target(out)
    corpus = _corpus(args, out)
    tokenizer = _tokenizer(args)
    with progress_bar() as progress:
        sizes: dict[str, Any] = {"max_tokens": max_tokens, "shard_tokens": shard_tokens}
        store = build(corpus, out, tokenizer, progress, append=args.append, **sizes)
    report = corpus.report
    first = textwrap.indent(report.first_document, "  | ", lambda line: True)
    flags = ["--datastore", args.out, *(["--model", args.model] if args.model else [])]
    usage = f"Use it with: rest-demo serve {shlex.join(flags)}"
    extra = {"skipped": dict(report.skipped_counts()), "read": asdict(report)}
    _show(args, store, extra, "", *report.lines(), "The first document starts:", first, "", usage)


def _corpus(args: argparse.Namespace, out: Path) -> Corpus:
    chosen = replace(reading.reading(args), as_text=args.as_text)
    parts = {"split": args.split, "config": args.config, "data_dir": args.data_dir}
    datasets = [dataset for dataset in map(dataset_named, args.sources) if dataset]
    if datasets and len(args.sources) == 1:
        return corpus_of_dataset(datasets[0], fields=chosen.fields, **parts)
    if datasets:
        raise UserError(
            f"There is no file or folder {datasets[0].name}. If it is a Hub dataset, build from "
            "it alone, and add the other sources with --append."
        )
    if any(parts.values()):
        raise UserError("--split, --config and --data-dir are for a Hub dataset. Leave them out.")
    for paths in map(expand, args.sources):
        if built := next(filter(is_datastore, paths), None):
            raise UserError(f"{built} is a datastore already. Give the text it was built from.")
        if len(paths) == 1 and paths[0].suffix == ".idx":
            raise UserError(f"{paths[0]} is an index. Use `rest-demo datastore import` for it.")
    return corpus_of_paths(
        args.sources,
        chosen,
        leave_out=lambda folder: folder.resolve() == out.resolve() or is_datastore(folder),
    )


def _import(args: argparse.Namespace) -> None:
    tokenizer = _tokenizer(args)
    with progress_bar() as progress:
        path, out = Path(args.file).expanduser(), Path(args.out).expanduser()
        store = import_index(path, out, tokenizer, progress)
    passage = tokenizer.decode(list(store.opening(80)))
    question = (
        "The file names no tokenizer. If this passage is not readable, import it again with "
        "--model set to the model that it was built for:"
    )
    _show(args, store, {"passage": passage}, "", question, "", passage)


def _info(args: argparse.Namespace) -> None:
    _show(args, _open(args), {})


def _verify(args: argparse.Namespace) -> None:
    with progress_bar() as progress:
        store = verify(_folder(args), progress)
    _show(args, store, {"intact": True}, "Every shard matches its hash.")


def _export(args: argparse.Namespace) -> None:
    out, suffix = Path(args.out).expanduser(), ENGINES[args.engine].suffix
    if out.suffix != suffix:
        raise UserError(f"{args.engine} needs a {suffix} file as --out, not {args.out}.")
    if is_datastore(out.resolve().parent):
        raise UserError(f"{args.out} is inside a datastore. Give another --out.")
    if out.exists():  # it may be the corpus that the datastore was built from
        raise UserError(f"{args.out} exists already. Remove it, or give another --out.")
    max_tokens = options.count(args, "max_tokens", MOST_TOKENS) or MOST_TOKENS
    store = _open(args)
    written = export(store, _tokenizer_of(store, args), args.engine, out, max_tokens)
    note(f"Wrote {written.documents:,} documents with {written.tokens:,} tokens to {out}.")
    if written.tokens < store.tokens:
        note(f"--max-tokens left out the other {store.tokens - written.tokens:,}.")
    note(f"Start the server of {args.engine} with:")
    print(json.dumps(asdict(written)) if args.json else printable(written.flags))


def _search(args: argparse.Namespace) -> None:
    limit = options.count(args, "limit", 1000) or 1
    store = _open(args)
    tokenizer = _tokenizer_of(store, args)
    found = look_up(store, tokenizer, args.text, limit)
    if args.json:
        print(json.dumps(asdict(found)))
        return
    tokens = " ".join(map(_quoted, found.pieces))
    lines = [f"{found.count:,} occurrence{'s' * (found.count != 1)} of {tokens}"]
    lines += [found.hint] if found.hint else []
    if found.next_tokens:
        lines += ["", f"Next token, over {found.counted:,} of them:"]
        lines += [f"{n.count:9,} {n.share:6.1%}  {_quoted(n.text)}" for n in found.next_tokens]
    for passage in found.passages:
        text = f"{passage.before}[{passage.match}]{passage.after}"
        lines += ["", passage.document.replace("\n", "\\n"), "  " + text.replace("\n", "\\n")]
    print(printable("\n".join(lines)))


def _open(args: argparse.Namespace) -> Datastore:
    with progress_bar() as progress:
        if is_shipped(args.store):
            return open_datastore(args.store, _tokenizer(args), progress)
        return open_built(args.store, progress)


def _folder(args: argparse.Namespace) -> Path:
    """Without opening a folder first, which would stop at the first damaged shard."""
    folder = Path(args.store).expanduser()
    if folder.is_dir() and not is_shipped(args.store):
        return folder
    return _open(args).path or folder


def _tokenizer(args: argparse.Namespace) -> Any:
    return load_tokenizer(options.model_choice(args))


def _tokenizer_of(store: Datastore, args: argparse.Namespace) -> Any:
    """That of --model, or else the one that the datastore names."""
    choice = options.model_choice(args)
    if choice.name is None:  # a datastore must not choose code to run
        choice = replace(choice, name=store.manifest.tokenizer, trust_remote_code=False)
    tokenizer = load_tokenizer(choice)
    check_tokenizer(store, tokenizer)
    return tokenizer


def _show(args: argparse.Namespace, store: Datastore, extra: dict[str, Any], *more: str) -> None:
    facts = {
        "name": store.name,
        "path": str(store.path),
        "origin": store.origin,
        "documents": store.documents,
        "tokens": store.tokens,
        "shards": len(store.manifest.shards),
        "bytes": store.nbytes,
        "tokenizer": store.manifest.tokenizer,
        "tokenizer_fingerprint": store.manifest.tokenizer_fingerprint,
        "vocabulary": store.manifest.vocabulary,
        "fingerprint": store.fingerprint,
        "version": VERSION,
    }
    if args.json:
        print(json.dumps(facts | extra))
        if more:
            note("\n".join(more))
        return
    shown = {name: f"{v:,}" if isinstance(v, int) else v for name, v in facts.items()}
    lines = [f"{name.replace('_', ' '):22} {value}" for name, value in shown.items()]
    print(printable("\n".join([*lines, *more])))


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
