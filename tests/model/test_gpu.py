import pytest

import rest_demo
from rest_demo.cli import main
from rest_demo.model import calibration
from tests import tiny

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("sampling", [{}, {"temperature": 0.8, "top_p": 0.9}])
def test_every_drafter_is_lossless(dtype, sampling):
    model = rest_demo.load_model(tiny.SMOL, "cuda", dtype)
    drafters = ("blend", "rest", "lookup", "model", "plain")
    settings = rest_demo.Settings(max_new_tokens=64, draft_tokens=5, **sampling)
    *_, result = rest_demo.race(
        model, "Write a loop in C.", drafters, None, settings, draft_model=model, details=True
    )
    assert {result.lanes[name].verdict.kind for name in drafters[:-1]} <= {"identical", "near_tie"}
    assert result.lanes["model"].tokens_per_pass > 3


def test_rejection_sampling_runs(tiny_folder):
    settings = rest_demo.Settings(
        max_new_tokens=16, draft_tokens=3, temperature=1, acceptance="rejection"
    )
    model = rest_demo.load_model(tiny_folder, "cuda")
    steps = list(rest_demo.generate(model, "Hello", "model", None, settings, draft_model=model))
    assert steps[-1].finish_reason
    assert sum(step.accepted for step in steps) > 4


@pytest.mark.parametrize("family", ["llama", "qwen3", "mistral"])
def test_captured_graphs_write_what_generate_writes(tmp_path, family):
    network = tiny.network(family, vocab_size=32, eos_token_id=None, head_dim=16)
    model = rest_demo.load_model(tiny.save(tmp_path, network, tiny.letters()), "cuda", "float32")
    model.calibration = calibration.measure_modes(model)["graphs"]
    prompt = [n * n % 32 for n in range(490)]  # so that the cache outgrows its first slot
    expected = tiny.reference(network, prompt, 60)
    drafters = {"oracle": tiny.oracle([*prompt, *expected]), "plain": rest_demo.Drafter}
    _, lanes = tiny.lanes(model, prompt, drafters, max_new_tokens=60)
    assert lanes["oracle"].token_ids == lanes["plain"].token_ids == expected
    assert model.info.graphs


def test_check_measures_a_7b_shape(capsys):
    assert main(["check", "--shape", "7b", "--device", "cuda"]) == 0
    report = capsys.readouterr().out
    assert "graphs: agrees with plain passes" in report
    assert "graphs  blend" in report
