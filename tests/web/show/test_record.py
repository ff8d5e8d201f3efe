import json
import shutil
import sys
from dataclasses import replace

import pytest
import yaml
from gradio_client import Client
from httpx import get

from rest_demo.base.settings import ModelChoice
from rest_demo.cli import main, record
from rest_demo.supply.datastores.build import build_from_texts
from rest_demo.teaching.studies import analyses, answers, draws, experiments
from rest_demo.teaching.studies.finding import Setup
from rest_demo.web.show import inputs
from rest_demo.web.show.folder import OPENING, OURS, WORKLOAD, open_show
from rest_demo.web.show.recorder import ShowRecorder
from rest_demo.web.site import export, space
from tests import serving, tiny

TITLE = 'Tea: "hot" & <b>'


@pytest.fixture(scope="module", autouse=True)
def short_runs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(record, "EXAMPLE_TOKENS", 6)
        patch.setattr(Setup, "length", lambda self, usual: 4)
        patch.setattr(answers, "SHOW_TOKENS", 8)
        patch.setattr(draws, "DRAWS", 250)
        yield


@pytest.fixture(scope="module")
def quick(tmp_path_factory, tiny_folder, small_store):
    """A random model, for which no draft model suits and hardly a guess is right."""
    work = tmp_path_factory.mktemp("quick")
    rows = "prompt,category\nWrite a function that adds the two numbers,\nBrew tea,Tea\n你好,\n"
    (work / "prompts.csv").write_text(rows, encoding="utf-8")
    flags = {"model": tiny_folder, "datastore": small_store, "examples": work / "prompts.csv"}
    flags |= {"title": TITLE, "out": work / "show"}
    assert main(["record", "--quick", *(f"--{name}={value}" for name, value in flags.items())]) == 0
    return work / "show"


@pytest.fixture
def folder(quick, tmp_path):
    return shutil.copytree(quick, tmp_path / "show")


def recorded(capsys, folder, *flags):
    """The names that one more run of the command makes."""
    assert main(["record", "--out", str(folder), *flags]) == 0
    lines = (line.partition(": ") for line in capsys.readouterr().err.splitlines())
    return [name for name, _, told in lines if told.partition(",")[0].removesuffix(" s").isdigit()]


def test_the_longest_recording_reports_its_own_progress(folder):
    reports = []
    recorder = ShowRecorder(open_show(folder), ModelChoice())
    list(recorder.record([WORKLOAD], True, lambda *report: reports.append(report)))
    done = [done for label, done, _ in reports if label.startswith("Writing answers")]
    assert (done[0], done[-1]) == (0, answers.SHOW_TOKENS)


def test_no_recording_of_ours_is_stale():
    recorder = ShowRecorder(OURS, ModelChoice())
    stale = [name for name in recorder.names if not recorder.is_current(name)]
    assert not stale, "On an idle machine, run: rest-demo record --out assets/recordings"


def test_a_quick_show_has_the_owners_races_and_names_whose_figures_it_borrows(quick):
    site = export.files(None, "", print, show=open_show(quick))
    given = json.loads(site["index.html"].split(b'id="given">')[1].split(b"</script>")[0])
    names = [race["name"] for race in given["races"]]
    assert names == ["Write a function that adds…", "Tea", "你好"]
    assert {json.loads(site[race["url"]])["model"]["name"] for race in given["races"]} == {"tiny"}
    assert b"<title>Tea: &#34;hot&#34; &amp; &lt;b&gt;</title>" in site["index.html"]
    origin = json.loads(site["recordings/cost.json"])["origin"]
    assert (origin["model"], origin["borrowed"]) == (OURS.model, True)
    assert not any(str(quick.parent.parent).encode() in data for data in site.values())


def test_only_what_is_missing_damaged_or_stale_is_recorded(folder, capsys, tmp_path, monkeypatch):
    assert recorded(capsys, folder, "--quick", "--title", "Another") == []
    (folder / "first-screen.json").write_bytes(b'{"cut')
    (folder / "examples/tea.json.gz").unlink()
    assert recorded(capsys, folder, "--quick") == [OPENING, "examples/tea"]

    stored = json.loads((folder / "show.json").read_bytes())
    stored["examples"][1]["prompt"] = "Brew coffee"
    del stored["examples"][2]
    (folder / "show.json").write_text(json.dumps(stored), encoding="utf-8")
    assert recorded(capsys, folder, "--quick") == ["examples/tea"]
    assert not (folder / "examples/example.json.gz").exists()
    assert recorded(capsys, folder, "--again", OPENING) == [OPENING]


def test_a_fingerprint_follows_each_input_of_its_recording(quick, tmp_path, tokenizer, monkeypatch):
    def fingerprints(show):
        made = inputs.Inputs(show, Setup(show.completed(ModelChoice())))
        return {name: made.fingerprint(name) for name in (OPENING, "compare", "cost", "bits")}

    def changed(**fields):
        now = fingerprints(replace(show, **fields))
        return {name for name in before if now[name] != before[name]}

    show = open_show(quick)
    before = fingerprints(show)
    build_from_texts(["Other words."], tmp_path / "other", tokenizer)
    assert changed(datastores=(shutil.copytree(show.datastores[0], tmp_path / "copy"),)) == set()
    assert changed(datastores=(str(tmp_path / "other"),)) == {OPENING, "compare", "cost"}
    assert changed(draft_model=tiny.SMOL) == {"compare"}
    assert changed(model=tiny.save(tmp_path / "m", tiny.network(seed=1), tokenizer)) == set(before)
    (tmp_path / "changed.json").write_text("{}", encoding="utf-8")
    monkeypatch.setattr(inputs, "SHIPPED", tmp_path / "changed.json")
    assert changed() == {"cost"}
    monkeypatch.setattr(inputs, "WEIGHTS", tmp_path / "changed.json")
    assert changed() == {OPENING, "compare", "cost"}


def test_a_whole_show_is_the_models_own_and_keeps_its_datastore_private(
    folder, capsys, tmp_path, monkeypatch
):
    (tmp_path / "package.py").write_text("def twice(x):\n    return 2 * x\n", encoding="utf-8")
    monkeypatch.setattr(analyses, "PACKAGES", tmp_path)
    assert len(recorded(capsys, folder)) == len(OURS.studies())  # a workload, and no analyses
    monkeypatch.setattr(analyses, "author_of", lambda store: "tiny")
    assert recorded(capsys, folder) == ["analyses"]

    show = open_show(folder)
    studies = show.studies()
    assert {study["origin"]["model"] for study in studies.values()} == {"tiny"}
    assert "answers of tiny" in studies["cost"]["data"]["basis"] and show.read(WORKLOAD)
    assert studies["analyses"]["data"].keys() == OURS.read("analyses")["data"].keys()
    traces = [view["trace"] for s in studies.values() for view in s["data"].get("views") or ()]
    steps = [step for trace in (*traces, show.read(OPENING)) for step in trace["steps"]]
    matches = [match for step in steps for match in step["matches"] if match["source"] != "context"]
    assert matches and not any(match.get("rows") for match in matches)
    site = export.files(None, "", print, show=show)  # which reads every lesson with these facts
    assert not any(show.model.encode() in data for data in site.values())


@pytest.mark.parametrize(
    ("points", "size", "words"),
    [
        ([(1, 1.4), (2, 1.7)], "2 guesses or more", "still rising"),
        ([(1, 1.4), (4, 2.0), (16, 1.6)], "4 guesses", "highest with 4 guesses: 2.00×"),
        ([(1, 0.8), (2, 0.9)], "0 guesses", "No size pays"),
    ],
)
def test_the_last_point_of_a_line_is_never_called_the_best(points, size, words):
    facts = experiments.best_size(points)
    assert facts["best_size"] == size and words in facts["best"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["record", "--out", "."], "neither empty nor a show"),
        (["record", "--out", "show", "--model", tiny.SMOL], "is a show of"),
        (["record", "--out", "show", "--again", "tea"], "Choose from first-screen, examples/tea"),
        (["record", "--out", "show", "--datastore", "./nowhere"], "no datastore"),
        (["serve", "--show", "."], "is not a show"),
        (["export", "site", "--show", "bad"], "damaged at model"),
    ],
)
def test_a_mistake_is_named_and_the_show_is_kept(folder, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(folder.parent)
    (folder.parent / "bad").mkdir()
    (folder.parent / "bad/show.json").write_bytes(b"{}")
    before = (folder / "show.json").read_bytes()
    assert main(arguments) == 2
    assert message in capsys.readouterr().err
    assert (folder / "show.json").read_bytes() == before


def test_a_spaces_card_preloads_the_shows_own_models(quick):
    show = replace(open_show(quick), model=tiny.SMOL, draft_model="nobody/not-fetched")
    card = yaml.safe_load(space.files(show, None)["README.md"].split(b"---\n")[1])
    assert (card["title"], card["models"]) == (TITLE, [tiny.SMOL, "nobody/not-fetched"])
    fetched, whole = card["preload_from_hub"]
    assert {"model.safetensors", "tokenizer.json"} < set(fetched.split()[1].split(","))
    assert whole == "nobody/not-fetched"
    assert b"preload" not in space.files(show, None, preload=False)["README.md"]


def test_a_spaces_folder_serves_its_show_with_nothing_from_elsewhere(quick, tmp_path, capsys):
    assert main(["export", str(tmp_path / "made"), "--space", "--show", str(quick)]) == 0
    assert "hf upload YOU/made" in capsys.readouterr().out
    root = (tmp_path / "made").rename(tmp_path / "moved")
    top = {"README.md", "LICENSE", "app.py", "requirements.txt", "rest_demo", "show"}
    assert {path.name for path in root.glob("[!.]*")} == top
    show = open_show(root / "show")
    assert all(place.startswith(str(root)) for place in (show.model, *show.datastores))

    command = (sys.executable, "app.py")
    with serving.serve(tmp_path / "log", command=command, cwd=root) as (url, _):
        page = get(url, timeout=60).text
        assert "Tea: &#34;hot&#34;" in page and str(root / "rest_demo/assets") in page
        assert get(f"{url}/recordings/first-screen.json", timeout=60).json() == show.read(OPENING)
        client = Client(url, verbose=False, analytics_enabled=False)
        trace = client.predict("Hello", 4, api_name="/generate")
        client.close()
    assert (trace["model"]["name"], trace["datastores"][0]["name"]) == ("tiny", tiny.STORE)
