import hashlib
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from rest_demo import UserError, read_trace
from rest_demo.base.paths import ASSETS, PLOTLY_JS
from rest_demo.cli import main
from rest_demo.web.show.folder import OURS
from rest_demo.web.site import export, folder, preview
from scripts.recording import write_trace_schema

LESSON = "# Tea </script> $time\n\n## Predict\n\nIs it hot?\n\n- [x] Yes\n- [ ] No\n"


def contents(root):
    return {
        path.relative_to(root).as_posix(): path.read_bytes()
        for path in root.rglob("*")
        if path.is_file() and path.name != folder.LIST
    }


def test_it_needs_no_model_library_and_no_network_and_takes_a_teachers_lessons(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "1-tea.md").write_text(LESSON, encoding="utf-16")
    code = (
        "import socket, sys; sys.modules.update(torch=None, transformers=None)\n"
        "socket.socket.connect = socket.getaddrinfo = None\n"
        "from rest_demo.cli import main; status = main(sys.argv[1:])\n"
        "assert 'gradio' not in sys.modules; sys.exit(status)"
    )
    site = tmp_path / "a b" / "site"
    flags = ["--lessons", tmp_path / "mine", "--url", "https://example.org/rest/index.html"]
    done = subprocess.run([sys.executable, "-c", code, "export", site, *flags], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    written = contents(site)
    (lesson,) = json.loads(written["learn.json"])["lessons"]
    assert lesson["title"] == "Tea </script> $time"
    index = written["index.html"].decode()
    assert f"<title>{preview.TITLE}</title>" in index
    picture = re.search(r'"og:image" content="https://example.org/rest/(.+?)"', index)[1]
    assert written[picture] == preview.PICTURE.read_bytes()
    assert b"sdk: static" in written["README.md"]
    for script in (*ASSETS.glob("player/**/*.js"), *ASSETS.glob("teaching/*.js")):
        assert written[script.relative_to(ASSETS).as_posix()] == script.read_bytes()


@pytest.mark.parametrize(("name", "example"), OURS.races.items(), ids=list(OURS.races))
def test_each_example_has_a_whole_recording_of_itself(name, example, tmp_path):
    (tmp_path / "trace.json").write_text(json.dumps(OURS.race(name)), encoding="utf-8")
    header, *_, result = read_trace(tmp_path / "trace.json")
    assert header.prompt == (example.reply or example.prompt)
    assert result.lanes[example.drafter].verdict.kind != "mismatch"


@pytest.mark.parametrize(
    "change", [{"prompt": "New"}, {"drafter": "lookup"}, {"settings": {"seed": 9}}, {"reply": "Go"}]
)
def test_an_example_that_has_changed_is_left_out_and_not_given_another_run(change):
    first, second, *_ = OURS.examples
    show, notes = replace(OURS, examples=(first, replace(second, **change))), []
    races, _ = export._races(show, notes.append)
    assert [race["name"] for race in races] == [first.name]
    assert notes == [f"The example “{second.name}” has no recording, so it is left out."]


def test_a_later_export_replaces_its_own_files_and_keeps_the_users(tmp_path):
    (tmp_path / ".git").mkdir()
    seeds = {"README.md": b"ours"}
    folder.write(tmp_path, {"a/kept": b"1\n", "gone": b"2", "edited": b"3"}, seeds)
    theirs = {"README.md": b"mine", "CNAME": b"mine", "edited": b"mine"}
    for name, data in {**theirs, "a/kept": b"1\r\n"}.items():
        (tmp_path / name).write_bytes(data)
    folder.write(tmp_path, {"a/kept": b"4", "new": b"5"}, seeds)
    assert contents(tmp_path) == {"a/kept": b"4", "new": b"5", **theirs}

    for name in ("CNAME", "new"):
        (tmp_path / name).write_bytes(b"mine")
        before = contents(tmp_path)
        with pytest.raises(UserError, match=f"{name} is your own file, or you have edited"):
            folder.write(tmp_path, {"a/kept": b"6", name: b"7"}, seeds)
        assert contents(tmp_path) == before


def test_an_interrupted_export_can_be_run_again(tmp_path):
    class Interrupted(dict):
        def items(self):
            raise KeyboardInterrupt

    folder.write(tmp_path, {"a": b"1", "b": b"1"}, {})
    with pytest.raises(KeyboardInterrupt):
        folder.write(tmp_path, {"a": b"2", "c": b"2"}, Interrupted())
    folder.write(tmp_path, {"a": b"3"}, {})
    assert contents(tmp_path) == {"a": b"3"}


def test_a_list_cannot_name_a_file_outside_the_folder(tmp_path):
    folder.write(tmp_path / "site", {"a": b"same"}, {})
    (tmp_path / "outside").write_bytes(b"same")
    listed = tmp_path / "site" / folder.LIST
    listed.write_bytes(listed.read_bytes().replace(b'"a"', b'"../outside"'))
    folder.write(tmp_path / "site", {}, {})
    assert (tmp_path / "outside").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["."], "holds files that no export wrote, such as index.html"),
        (["index.html"], "is a file"),
        (["index.html/site"], "Cannot write"),
        ([""], "Name a folder"),
        (["site", "--lessons", "nowhere"], "nowhere"),
        (["site", "--url", "example.org"], "--url takes an address"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(
    tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "index.html").write_bytes(b"mine")
    assert main(["export", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["index.html"]
    assert contents(tmp_path) == {"index.html": b"mine"}


def test_two_exports_at_once_leave_one_whole_site(tmp_path):
    def write(mark):
        folder.write(tmp_path / "site", {f"a/{n}": mark for n in range(30)}, {})

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write, (b"one", b"other")))
    assert len(set(contents(tmp_path / "site").values())) == 1
    write(b"later")  # which would refuse a file that the list does not know


def test_plotly_is_as_published_can_be_inlined_and_has_each_kind_that_the_page_draws():
    bundle = PLOTLY_JS.read_bytes()
    assert hashlib.sha256(bundle).hexdigest() in PLOTLY_JS.with_name("README.md").read_text("utf-8")
    assert not re.search(rb"</script|<!--", bundle, re.IGNORECASE)
    scripts = [path.read_text("utf-8") for path in ASSETS.rglob("*.js") if path != PLOTLY_JS]
    drawn = set(re.findall(r'type: "(bar|box|heatmap|histogram|scatter\w*)"', "".join(scripts)))
    assert drawn <= set(re.findall(r'moduleType:"trace",name:"(\w+)"', bundle.decode()))


def test_the_pages_schema_is_that_of_the_records():
    assert write_trace_schema.FILE.read_text("utf-8") == write_trace_schema.text(), (
        "Run scripts/recording/write_trace_schema.py."
    )
