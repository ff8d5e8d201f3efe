"""A folder that is a Gradio Space as it stands: the package, a show, and what the show names."""

from collections.abc import Iterable
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from urllib.parse import unquote

from rest_demo.base.errors import UserError
from rest_demo.base.paths import ASSETS, CORPORA
from rest_demo.base.templates import render
from rest_demo.core.datastore.manifest import MANIFEST as DATASTORE_MANIFEST
from rest_demo.core.datastore.manifest import read_manifest
from rest_demo.inputs.encoding import open_text
from rest_demo.model.defaults import CPU_MODEL, DRAFT_MODEL, GPU_MODEL
from rest_demo.supply.datastores import catalog
from rest_demo.teaching import attachments, tabs
from rest_demo.teaching.studies.registry import RECORDED
from rest_demo.web import source
from rest_demo.web.show.folder import MANIFEST, OURS, WORKLOAD, Show
from rest_demo.web.show.inputs import model_files
from rest_demo.web.site import preview
from rest_demo.web.site.folder import Contents

_PACKAGE = source.FILE.parent
_SHOW, _LESSONS = "show", "lessons"
_DEFAULT_MODELS = [GPU_MODEL, CPU_MODEL, DRAFT_MODEL]
_DEFAULT_FILES = (
    "config.json,generation_config.json,model.safetensors,special_tokens_map.json,"
    "tokenizer.json,tokenizer_config.json"
)


def files(show: Show, lessons: Path | None, preload: bool = True) -> dict[str, Contents]:
    """By their paths in the Space. The package is laid out as in a wheel."""
    made: dict[str, Contents] = {
        **_tree(_PACKAGE.name, _PACKAGE, skipped=(ASSETS, CORPORA)),
        **_tree(f"{_PACKAGE.name}/{ASSETS.name}", ASSETS),
        **{name: ASSETS.parent / name for name in ("requirements.txt", "LICENSE")},
    }
    for place in show.datastores or catalog.DEFAULTS:
        if not _is_folder(place):
            made |= _tree(f"{_PACKAGE.name}/{CORPORA.name}/{place}", CORPORA / place)
    flags, models = {}, _DEFAULT_MODELS
    if show is not OURS:
        made |= _show_files(show)
        flags["--show"] = _SHOW
        models = [name for name in (show.model, show.draft_model) if name and not _is_folder(name)]
    if lessons:
        made |= _lesson_files(lessons, show)
        flags["--lessons"] = _LESSONS
    card = render(
        "space/README.md",
        preview=preview,
        title=show.title,
        gradio=version("gradio"),
        models=models,
        preloads=[_preload(name) for name in models if preload],
    )
    app = render("space/app.py.txt", flags=flags)
    return made | {"README.md": card.encode(), "app.py": app.encode()}


def folders_of(show: Show) -> list[Path]:
    """The owner's models and datastores that are copied into the Space."""
    places = (show.model, show.draft_model, *(show.datastores or ()))
    return [Path(place) for place in places if place and _is_folder(place)]


def _show_files(show: Show) -> dict[str, Contents]:
    """The show, with a copy of each folder that it names."""
    show.page_files()  # which refuses a damaged recording now, and not when the Space starts
    paths = [show.path(name) for name in (*show.races, WORKLOAD, *RECORDED)]
    made = _under(_SHOW, show.folder, filter(Path.exists, paths))

    def carried(place: str, kind: str) -> str:
        if not _is_folder(place):
            return place
        folder = Path(place)
        if not folder.is_dir():
            raise UserError(
                f"The show needs {folder}, which is gone. Correct {show.folder / MANIFEST}."
            )
        inside = f"{kind}/{folder.name}"
        paths = _datastore_files(folder) if kind.startswith("datastore") else model_files(folder)
        made.update(_under(f"{_SHOW}/{inside}", folder, paths))
        return f"./{inside}"

    stores = [
        carried(place, f"datastore-{at}") for at, place in enumerate(show.datastores or (), 1)
    ]
    moved = replace(
        show,
        model=carried(show.model, "model"),
        draft_model=show.draft_model and carried(show.draft_model, "draft-model"),
        datastores=tuple(stores) or None,
    )
    return made | {f"{_SHOW}/{MANIFEST}": moved.manifest()}


def _datastore_files(folder: Path) -> list[Path]:
    shards = read_manifest(folder).shards
    return [folder / DATASTORE_MANIFEST, *(folder / shard.file for shard in shards)]


def _lesson_files(folder: Path, show: Show) -> dict[str, Contents]:
    """The lessons, and only those images and traces that a lesson names."""
    tabs.lesson_files(folder, show.facts())  # which refuses a mistake in a lesson
    lessons = [
        path for path in folder.glob("[!._~]*") if path.suffix.lower() in (".md", ".markdown")
    ]
    text = ""
    for lesson in lessons:
        with open_text(lesson) as file:
            text += unquote(file.read())
    attached = (path for path in folder.rglob("*") if path.suffix.lower() in attachments.TYPES)
    return _under(_LESSONS, folder, [*lessons, *(path for path in attached if path.name in text)])


def _preload(model: str) -> str:
    """It names the files that loading fetched, since a repository may hold other formats too."""
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(model, "config.json")
    fetched = model_files(Path(config).parent) if isinstance(config, str) else []
    if any(path.suffix in (".safetensors", ".bin") for path in fetched):
        return f"{model} {','.join(path.name for path in fetched)}"
    return f"{model} {_DEFAULT_FILES}" if model in _DEFAULT_MODELS else model


def _is_folder(place: str) -> bool:
    return Path(place).is_absolute()


def _tree(prefix: str, root: Path, skipped: Iterable[Path] = ()) -> dict[str, Contents]:
    skipped = [folder for folder in skipped if folder.is_relative_to(root)]
    paths = [path for path in root.rglob("[!.]*") if path.is_file() and path.suffix != ".pyc"]
    return _under(prefix, root, (p for p in paths if not any(map(p.is_relative_to, skipped))))


def _under(prefix: str, root: Path, paths: Iterable[Path]) -> dict[str, Contents]:
    return {f"{prefix}/{path.relative_to(root).as_posix()}": path for path in sorted(paths)}
