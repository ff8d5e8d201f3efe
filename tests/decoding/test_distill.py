import json

import pytest
import torch

from rest_demo import Drafter, Settings, UserError
from rest_demo.distill import distill
from rest_demo.model.batch import generate_batch
from rest_demo.model.sampling import Sampler
from tests import tiny

PROMPTS = ["abc", "abcdefg", "ab", "abzz", "abc"]
SETTINGS = Settings(max_new_tokens=12)


@pytest.mark.parametrize(("family", "shape"), [("llama", {}), ("mistral", {"sliding_window": 4})])
def test_a_batch_writes_what_each_prompt_would_alone(family, shape):
    model = tiny.model(family, **shape)
    model.end_tokens = frozenset({5, 6})
    prompts = [model.encode_prompt(prompt, SETTINGS) for prompt in PROMPTS]
    cpu, sampler = torch.device("cpu"), Sampler(SETTINGS)
    answers = dict(generate_batch(model.runner, cpu, prompts, sampler, model.end_tokens))
    for index, prompt in enumerate(prompts):
        _, lanes = tiny.lanes(model, prompt, {"plain": Drafter}, max_new_tokens=12)
        assert tuple(answers[index]) == lanes["plain"].token_ids


@pytest.mark.parametrize("cut", [1, 5, 130, 200])
def test_a_killed_run_resumes(tmp_path, cut):
    model, out = tiny.model(), tmp_path / "out.jsonl"
    assert distill(model, PROMPTS, out, SETTINGS, 2) == 60
    whole = out.read_bytes()
    out.write_bytes(whole[:-cut])
    distill(model, PROMPTS, out, SETTINGS, 2)
    assert sorted(out.read_bytes().splitlines()) == sorted(whole.splitlines())
    assert distill(model, PROMPTS, out, SETTINGS, 2) == 0
    assert json.loads(whole.splitlines()[0])["generated_by"] == "tiny"


@pytest.mark.parametrize("text", ["my notes", '{"prompt": "abc"}\n', '{"generated_by": "other"}\n'])
def test_someone_elses_file_is_left_alone(tmp_path, text):
    (out := tmp_path / "out.jsonl").write_text(text, encoding="utf-8")
    with pytest.raises(UserError, match="another --out"):
        distill(tiny.model(), PROMPTS, out, SETTINGS, 2)
    assert out.read_text(encoding="utf-8") == text
