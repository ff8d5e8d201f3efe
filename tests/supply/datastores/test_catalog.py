"""Opening by name: shipped corpora, folders and Hub repositories."""

import json
import pickle
import shutil
import socket

import pytest

from rest_demo.base.errors import UserError
from rest_demo.base.labels import Labelled
from rest_demo.core.datastore.store import Datastore
from rest_demo.supply.datastores import catalog, shipped
from rest_demo.supply.datastores.build import build, build_from_texts, corpus_of_texts
from rest_demo.supply.datastores.catalog import labelled, open_datastore, open_datastores
from tests.supply.datastores.tools import FIELDS, texts, write

TURNS = [{"role": "user", "content": "w1 w2"}, {"role": "assistant", "content": "w69999 w4"}]


@pytest.fixture(autouse=True)
def small_corpora(tmp_path, monkeypatch):
    """A small library and a small shipped corpus, an empty cache, and no network."""
    for name in ("os.py", "json/decoder.py", "test/test_os.py", "site-packages/x.py", "LICENSE"):
        write(tmp_path / "lib" / name, f"# {name}")
    write(tmp_path / "corpora/answers/a.jsonl", json.dumps({"messages": TURNS}))
    monkeypatch.setattr(shipped, "_STDLIB", tmp_path / "lib")
    monkeypatch.setattr(shipped, "CORPORA", tmp_path / "corpora")
    monkeypatch.setattr(catalog, "_open", {})
    monkeypatch.setenv("REST_DEMO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("used the network"))


def restart_and_open(name, tokenizer):
    """The datastore as a new process would open it, and whether that had to index it."""
    catalog._open.clear()
    labels = []
    return open_datastore(name, tokenizer, lambda label, *_: labels.append(label)), bool(labels)


def test_the_standard_library_is_indexed_once_without_its_tests(tokenizer):
    store, indexed = restart_and_open("stdlib", tokenizer)
    assert (store.name, indexed) == ("stdlib", True)
    assert texts(store, tokenizer) == ["# os.py", "# json/decoder.py"]
    assert open_datastore("stdlib", tokenizer) is store
    assert not restart_and_open("stdlib", tokenizer)[1]


def test_a_shipped_corpus_is_indexed_again_for_a_new_tokenizer(tokenizer, wide_tokenizer):
    assert "w69999 w4<|im_end|>" in texts(open_datastore("answers", tokenizer), tokenizer)[0]
    # With no chat template, the turns follow each other and the text's end token ends them.
    wide = open_datastore("answers", wide_tokenizer)
    assert list(wide.iter_documents()) == [[1, 2, 69_999, 4, wide_tokenizer.eos_token_id]]
    assert not restart_and_open("answers", tokenizer)[1]


def test_a_stale_or_damaged_cache_is_indexed_again(tmp_path, tokenizer):
    open_datastore("answers", tokenizer)
    write(tmp_path / "corpora/answers/b.jsonl", json.dumps({"messages": TURNS}))
    store, _ = restart_and_open("answers", tokenizer)
    assert store.documents == 2
    write(next(store.path.glob("*.shard")), "cut")
    assert open_datastore("answers", tokenizer).documents == 2
    assert not restart_and_open("answers", tokenizer)[1]


def test_a_cached_index_that_is_damaged_at_the_right_size_is_indexed_again(tokenizer):
    store = open_datastore("stdlib", tokenizer)
    shard = next(store.path.glob("*.shard"))
    sound = shard.read_bytes()
    write(shard, bytes(8) + sound[8:])
    assert restart_and_open("stdlib", tokenizer)[1]
    assert shard.read_bytes() == sound


def test_a_cache_that_cannot_be_written_names_its_variable(tmp_path, tokenizer):
    write(shipped.shipped_folder("stdlib", tokenizer) / "mine.txt", "in the way")
    with pytest.raises(UserError, match=r"in the way.*REST_DEMO_CACHE"):
        open_datastore("stdlib", tokenizer)
    shutil.rmtree(tmp_path / "cache")
    write(tmp_path / "cache", "a file")
    with pytest.raises(UserError, match="REST_DEMO_CACHE"):
        open_datastore("stdlib", tokenizer)


def test_each_datastore_of_a_run_is_opened_once_under_a_name_of_its_own(tmp_path, tokenizer):
    places = [str(tmp_path / place) for place in ("a/data", "b/data", "context")]
    for place, text in zip(places, FIELDS, strict=False):
        build_from_texts([text], place, tokenizer)
    places += [str(tmp_path / "b/../a/data"), "stdlib", "stdlib"]
    stores = open_datastores(places, tokenizer)
    names = ["data", "data (2)", "context (2)", "stdlib"]
    assert [store.name for store in stores] == list(labelled(places)) == names
    assert [texts(store, tokenizer) for store in stores[:2]] == [FIELDS[:1], FIELDS[1:2]]
    assert open_datastore(places[1], tokenizer).name == "data"
    assert open_datastore(labelled(places)["data (2)"], tokenizer).name == "data (2)"


def test_no_message_about_a_labelled_datastore_shows_its_folder(tmp_path, tokenizer):
    folder = build_from_texts(FIELDS, tmp_path / "secret", tokenizer).path
    for spoil, message in [
        (lambda: write(next(folder.glob("*.shard")), "cut"), "Farm is damaged"),
        ((folder / "datastore.json").unlink, "Farm is damaged"),
        (lambda: shutil.rmtree(folder), "Farm has been removed"),
    ]:
        spoil()
        with pytest.raises(UserError, match=message) as caught:
            open_datastore(Labelled("Farm", str(folder)), tokenizer)
        assert "secret" not in str(caught.value)


def test_copying_over_an_open_datastore_leaves_it_whole(tmp_path, tokenizer, monkeypatch):
    monkeypatch.setattr("rest_demo.core.datastore.store._MAP_SHARD_FROM_BYTES", 0)
    store = open_datastore(build_from_texts(FIELDS, tmp_path / "farm", tokenizer).path, tokenizer)
    with next(store.path.glob("*.shard")).open("r+b") as shard:
        shard.write(bytes(store.nbytes))  # a mapping would see this, and die of a shorter file
    assert texts(store, tokenizer) == FIELDS


@pytest.mark.parametrize("lease", [True, False])
def test_copying_over_a_mapped_datastore_gives_an_error(tmp_path, tokenizer, monkeypatch, lease):
    monkeypatch.setattr("rest_demo.core.datastore.store._MAP_SHARD_FROM_BYTES", 0)
    monkeypatch.setattr("rest_demo.core.datastore.store.MAX_READ_BYTES", 0)
    # The grace must outlast `_SAFE_SECONDS`, or a search could read the file that was cut short.
    monkeypatch.setattr("rest_demo.core.datastore.mapping._GRACE_SECONDS", 0.2)
    if not lease:
        monkeypatch.setattr("rest_demo.core.datastore.mapping._take_lease", lambda _: False)
    folder = build_from_texts(FIELDS, tmp_path / "farm", tokenizer).path
    store, shard = open_datastore(folder, tokenizer), next(folder.glob("*.shard"))
    phrase, data = store.opening(2), shard.read_bytes()
    hits = store.find(phrase)
    shard.write_bytes(b"")
    for read in (
        lambda: store.find(phrase),
        lambda: store.longest_suffix(phrase, 1),
        lambda: store.next_tokens(hits, 9),
        lambda: store.continuations(hits, 2, 9),
        lambda: store.rows_around(hits, 5, 2, 2),
        lambda: store.opening(2),
        lambda: next(store.iter_documents()),
    ):
        with pytest.raises(UserError, match="farm was overwritten"):
            read()
    shard.write_bytes(data)
    assert texts(open_datastore(folder, tokenizer), tokenizer) == FIELDS


def test_a_datastore_can_be_sent_to_another_process():
    store = pickle.loads(pickle.dumps(Datastore.from_token_lists("toy", [[1, 2, 1, 3]], 9)))
    assert (store.name, store.next_tokens(store.find([1]), 9)) == ("toy", {2: 1, 3: 1})


def test_a_folder_is_opened_again_after_a_new_build(tmp_path, tokenizer, wide_tokenizer):
    folder = str(build_from_texts(FIELDS[:1], tmp_path / "farm", tokenizer).path)
    assert open_datastore(folder, tokenizer) is open_datastore(folder, tokenizer)
    build_from_texts(FIELDS, folder, tokenizer)
    assert open_datastore(folder, tokenizer).documents == len(FIELDS)
    with pytest.raises(UserError, match=r"farm was built for .*SmolLM2.*--model wide"):
        open_datastore(folder, wide_tokenizer)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("stdlibb", "no datastore stdlibb. Give answers, stdlib, a folder"),
        ("lib", "has no datastore.json"),
        ("lib/missing", "no datastore lib/missing"),
        ("owner/absent", "no datastore could be fetched"),
    ],
)
def test_what_is_no_datastore_is_explained(tmp_path, tokenizer, monkeypatch, name, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=message):
        open_datastore(name, tokenizer)


@pytest.mark.parametrize("kind", ["dataset", "model"])
def test_a_repository_is_fetched_once_and_then_works_offline(tmp_path, tokenizer, kind):
    remote = build(corpus_of_texts(FIELDS, "fields"), tmp_path / "r", tokenizer, shard_tokens=99)
    commit, fetched = "c" * 40, []
    cached = tmp_path / "hub" / f"{kind}s--owner--farm"

    def download(repository, name, repo_type, revision=None):
        if (repository, repo_type) != ("owner/farm", kind):
            raise OSError("404")
        fetched.append((name, revision))
        write(cached / "refs/main", commit)
        return write(cached / "snapshots" / commit / name, (remote.path / name).read_bytes())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("huggingface_hub.hf_hub_download", download)
        store = open_datastore("owner/farm", tokenizer)
    assert (store.name, texts(store, tokenizer)) == ("farm", FIELDS)
    assert fetched[1:] == [(shard.file, commit) for shard in remote.manifest.shards]
    assert restart_and_open("hf:owner/farm", tokenizer)[0].fingerprint == remote.fingerprint
