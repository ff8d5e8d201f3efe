"""The Hugging Face Hub: datasets to build from, and repositories that hold a built datastore."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any

from rest_demo.corpus.documents import Corpus, Document
from rest_demo.corpus.fields import documents_of, normal
from rest_demo.datastore.manifest import MANIFEST, read_manifest
from rest_demo.errors import UserError
from rest_demo.fingerprint import digest
from rest_demo.progress import Progress

PREFIX = "hf:"
_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


@dataclass(frozen=True)
class Dataset:
    name: str
    split: str = "train"
    config: str | None = None
    data_dir: str | None = None
    fields: tuple[str, ...] = ()


PRESETS = {"smol-smoltalk": Dataset("HuggingFaceTB/smol-smoltalk", fields=("messages",))}


def dataset_named(source: str) -> Dataset | None:
    """A preset, hf:NAME, or OWNER/NAME where that cannot be a path. Otherwise None."""
    if os.path.lexists(source):
        return None
    name = source.removeprefix(PREFIX)
    presets = PRESETS | {preset.name: preset for preset in PRESETS.values()}
    if name in presets:
        return presets[name]
    # A mistyped data/notes.txt should not be answered with an error from the Hub.
    like_a_file = re.search(r"\.[a-z]{1,7}$", name.lower())
    wanted = source.startswith(PREFIX) or (is_repository(source) and not like_a_file)
    return Dataset(name) if wanted else None


def is_repository(source: str | Path) -> bool:
    """OWNER/NAME is a path instead if there is a folder OWNER here, unless it is hf:OWNER/NAME."""
    if not isinstance(source, str) or not _REPOSITORY.fullmatch(source.removeprefix(PREFIX)):
        return False
    return source.startswith(PREFIX) or not os.path.lexists(source.partition("/")[0])


def corpus_of_dataset(dataset: Dataset, **changes: str | Sequence[str] | None) -> Corpus:
    """Stream a dataset's rows. Each of `changes` that is not empty replaces that setting."""
    given: dict[str, Any] = {name: value for name, value in changes.items() if value}
    dataset = replace(dataset, **given)
    try:
        import datasets
    except ImportError:
        raise UserError(
            f"{dataset.name} is not a file here, and reading a Hub dataset needs the datasets "
            "library. Check the path, or run `pip install datasets`."
        ) from None
    try:
        stream = datasets.load_dataset(
            dataset.name,
            dataset.config,
            data_dir=dataset.data_dir,
            split=dataset.split,
            streaming=True,
        )
    except Exception as error:  # the library has no common base for its failures
        raise UserError(
            f"Cannot open the dataset {dataset.name}: {_reason(error)} Check the name, --split "
            "and the network; a gated dataset needs `hf auth login`."
        ) from None
    split = (stream.info.splits or {}).get(dataset.split)
    name = Path(dataset.name).name if os.path.lexists(dataset.name) else dataset.name
    skipped: Counter[str] = Counter()

    def rows() -> Iterator[tuple[int, dict[str, Any]]]:
        number = 0
        try:
            for number, row in enumerate(stream, 1):
                yield number, {normal(field): value for field, value in row.items()}
        except Exception as error:
            raise UserError(
                f"Reading {dataset.name} failed after row {number:,}: {_reason(error)} "
                "The same command will resume from the finished shards."
            ) from None

    def documents() -> Iterator[Document]:
        for document in documents_of(rows(), dataset.name, name, dataset.fields, skipped):
            yield replace(document, done=document.line)

    origin = (
        f"{name} ({', '.join(filter(None, (dataset.config, dataset.data_dir, dataset.split)))})"
    )
    return Corpus(
        origin, digest(astuple(dataset)), split and split.num_examples, documents, skipped
    )


def fetch_datastore(source: str, progress: Progress) -> Path:
    """Download the datastore in a dataset or model repository. Offline, use the cached copy."""
    from huggingface_hub import hf_hub_download

    repository, label = source.removeprefix(PREFIX), f"Downloading {source}"
    failures = []
    for kind in ("dataset", "model"):
        try:
            folder = Path(hf_hub_download(repository, MANIFEST, repo_type=kind)).parent
            break
        except Exception as error:  # HTTP, cache and validation errors share no base
            failures.append(error)
    else:
        raise UserError(
            f"There is no folder {source}, and no datastore could be fetched from a Hub repository "
            f"of that name: {_reason(failures[0])} Check the name and the network; a private "
            "repository needs HF_TOKEN."
        )
    missing = [
        shard for shard in read_manifest(folder).shards if not (folder / shard.file).exists()
    ]
    for done, shard in enumerate(missing):
        progress(label, done, len(missing))
        try:  # the folder is named after its commit, so every file comes from the same one
            hf_hub_download(repository, shard.file, repo_type=kind, revision=folder.name)
        except Exception as error:
            raise UserError(
                f"Cannot download {shard.file} of {source}: {_reason(error)} Check the network, "
                "the disk, and that the whole datastore was uploaded."
            ) from None
        progress(label, done + 1, len(missing))
    return folder


def _reason(error: Exception) -> str:
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return lines[0].rstrip(". ") + "."
