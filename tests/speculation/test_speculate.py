"""`speculate` returns what `generate` returns, on the caller's own model."""

import gc
import subprocess
import sys
import weakref
from collections import Counter

import pytest
import torch
from scipy.stats import chisquare
from transformers import LogitsProcessor, StoppingCriteria, pipeline

import rest_demo
from rest_demo import UserError
from tests import tiny

PROMPT = torch.tensor([[3, 1, 4, 1, 5, 9, 3, 1, 4]])
LETTERS = tiny.letters()
pytestmark = pytest.mark.filterwarnings("error:speculate runs the ordinary")


def network(family="llama", **shape):
    return tiny.network(family, **{"vocab_size": 32, "eos_token_id": None} | shape)


def knowing(expected, **options):
    """A speculator whose guesses are right, and have wrong siblings."""
    return rest_demo.speculate(LETTERS, tiny.oracle(expected[0].tolist()), [], **options)


def check(model, speculator=None, **options):
    options = {"max_new_tokens": 24} | options
    expected = model.generate(PROMPT, **options)
    speculator = speculator or knowing(expected)
    assert torch.equal(model.generate(PROMPT, custom_generate=speculator, **options), expected)
    return expected, speculator


class Streamer:
    def __init__(self):
        self.calls = []

    def put(self, tokens):
        self.calls.append(tokens.tolist())

    def end(self):
        self.calls.append("end")


@pytest.mark.parametrize("cpu_kernel", [True, False])
@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_greedy_text_is_the_same_in_fewer_passes(family, cpu_kernel):
    model = network(family)
    before = {name: weight.clone() for name, weight in model.state_dict().items()}
    layers = [(type(part), set(vars(part))) for part in model.modules()]
    expected = model.generate(PROMPT, max_new_tokens=24)
    _, speculator = check(model, knowing(expected, cpu_kernel=cpu_kernel))
    assert (speculator.tokens, speculator.passes) == (23, 3)
    assert (speculator.extra_bytes > 0) == (cpu_kernel and tiny.has("kernel"))
    assert all(torch.equal(weight, before[name]) for name, weight in model.state_dict().items())
    assert layers == [(type(part), set(vars(part))) for part in model.modules()]


def test_a_model_that_checks_only_chains():
    model = network("lfm2", full_attn_idxs=[1])
    _, speculator = check(model, rest_demo.speculate(LETTERS, "lookup", draft_tokens=4))
    assert speculator.tokens == 23


def test_end_tokens_and_processors_from_arguments():
    model = network()
    text = check(model)[0][0, PROMPT.shape[1] :].tolist()
    assert check(model, eos_token_id=text[4])[0].shape[1] <= PROMPT.shape[1] + 5
    check(model, eos_token_id=text[4], min_new_tokens=9, repetition_penalty=1.4)
    check(model, no_repeat_ngram_size=2, max_new_tokens=None, max_length=20)


def test_the_callers_objects_see_just_what_they_see_in_generate():
    model, seen = network(), []

    class Processor(LogitsProcessor):
        def __call__(self, tokens, scores):
            seen.append(("processor", tokens.tolist()))
            return scores

    class Criterion(StoppingCriteria):
        def __call__(self, tokens, scores, **_):
            seen.append(("criterion", tokens.tolist()))
            return torch.tensor([tokens.shape[1] == PROMPT.shape[1] + 13])

    def calls(**options):
        seen.clear()
        streamer = Streamer()
        options |= {"logits_processor": [Processor()], "stopping_criteria": [Criterion()]}
        model.generate(PROMPT, max_new_tokens=24, streamer=streamer, **options)
        return list(seen), streamer.calls

    speculator = knowing(model.generate(PROMPT, max_new_tokens=24))
    assert calls(custom_generate=speculator) == calls()
    assert (speculator.tokens, speculator.passes) == (12, 2)


def test_scores_and_logits_are_returned():
    model = network()
    options = {"max_new_tokens": 12, "repetition_penalty": 1.3, "return_dict_in_generate": True}
    options |= {"output_scores": True, "output_logits": True}
    expected = model.generate(PROMPT, **options)
    found = model.generate(PROMPT, custom_generate=knowing(expected.sequences), **options)
    for part in ("sequences", "scores", "logits"):
        torch.testing.assert_close(found[part], expected[part], atol=1e-4, rtol=1e-4)


def test_sampled_text_has_the_models_distribution():
    model = network()
    speculator = knowing(model.generate(PROMPT, max_new_tokens=3))
    options = {"do_sample": True, "temperature": 2.0, "top_k": 2, "max_new_tokens": 3}
    odds = {(): 1.0}
    for _ in range(3):
        longer = {}
        for text, chance in odds.items():
            logits = model(torch.tensor([[*PROMPT[0], *text]])).logits[0, -1].topk(2)
            for token, share in zip(logits.indices, (logits.values / 2).softmax(0), strict=True):
                longer[*text, int(token)] = chance * float(share)
        odds = longer
    torch.manual_seed(0)
    draws = (model.generate(PROMPT, custom_generate=speculator, **options) for _ in range(200))
    counts = Counter(tuple(draw[0, -3:].tolist()) for draw in draws)
    assert counts.keys() <= odds.keys() and speculator.tokens > speculator.passes
    expected = [200 * chance / sum(odds.values()) for chance in odds.values()]
    assert chisquare([counts[text] for text in odds], expected).pvalue > 0.001


@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_it_sets_up_once_and_follows_the_weights(family, monkeypatch):
    from rest_demo.model.cpu import linear

    tiny.needs("kernel")
    model, pack, packed = network(family), linear._pack, []
    monkeypatch.setattr(linear, "_pack", lambda *given: packed.append(1) or pack(*given))
    first, _ = check(model)
    packed.clear()
    check(model)
    assert not packed
    weight = [weight for weight in model.parameters() if weight.dim() == 2][3]
    weight.data.copy_(weight.data.flip(1))  # torch's version counter does not see this
    assert not torch.equal(check(model)[0], first)
    gone = weakref.ref(model)
    del model
    gc.collect()
    assert gone() is None


def test_an_adapter_counts_while_it_is_on():
    class Adapted(torch.nn.Module):
        def __init__(self, base):
            super().__init__()
            self.base, self.added, self.on = base, torch.nn.Linear(32, 32), True

        def forward(self, x):
            return self.base(x) + 3 * self.added(x) * self.on

    model = network()
    plain, _ = check(model)
    attention = model.model.layers[0].self_attn
    attention.o_proj = Adapted(attention.o_proj)
    assert not torch.equal(check(model)[0], plain)
    attention.o_proj.on = False
    assert torch.equal(check(model)[0], plain)


@pytest.mark.parametrize(
    ("cause", "options"),
    [
        ("a batch", {"inputs": PROMPT.repeat(2, 1)}),
        ("beam search", {"num_beams": 2}),
        ("a padded prompt", {"attention_mask": (torch.arange(9) > 1)[None].long()}),
        ("a model with forward hooks", {}),
    ],
)
def test_what_it_cannot_speed_up_runs_as_usual_with_a_warning(cause, options):
    model, options = network(), {"inputs": PROMPT, "max_new_tokens": 8} | options
    if "hooks" in cause:
        model.model.norm.register_forward_hook(lambda module, given, output: -output)
    with pytest.warns(UserWarning, match=cause):
        found = model.generate(custom_generate=rest_demo.speculate(LETTERS, "lookup"), **options)
    assert torch.equal(found, model.generate(**options))


def test_in_a_pipeline_with_a_datastore(tiny_folder, small_store):
    writer = pipeline("text-generation", tiny_folder, max_new_tokens=12, do_sample=False)
    chat = [{"role": "user", "content": "Name three birds."}]
    speculator = rest_demo.speculate(writer.tokenizer, datastores=small_store)
    assert writer(chat, custom_generate=speculator) == writer(chat)
    assert speculator.tokens == 11


def test_a_drafter_that_does_not_declare_its_datastores_still_gets_them(tiny_folder, small_store):
    found = set()

    class Reading(rest_demo.Drafter):
        def draft(self, tokens):
            found.update(store.name for store in self.resources.stores)
            return rest_demo.DraftTree()

    writer = pipeline("text-generation", tiny_folder, max_new_tokens=3, do_sample=False)
    writer("Hello", custom_generate=rest_demo.speculate(writer.tokenizer, Reading, small_store))
    assert found == {"answers"}


def test_a_drafter_file_may_be_in_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(UserError, match=f"no file {tmp_path}/mine.py"):
        rest_demo.speculate(LETTERS, "~/mine.py")


def test_a_wrong_kind_of_argument_points_to_speculate(tiny_folder):
    model, ours = network(), rest_demo.load_model(tiny_folder)
    for mistake in (
        lambda: rest_demo.load_model(model),
        lambda: rest_demo.generate(model, "Hello"),
        lambda: rest_demo.race(ours, "Hello", settings={"top_p": 1}),
        lambda: rest_demo.race(ours, "Hello", datastores=[7]),
        lambda: rest_demo.open_datastore("stdlib", LETTERS),
        lambda: rest_demo.speculate(model),
        lambda: rest_demo.replay(model=model),
        lambda: rest_demo.read_trace({}),
        lambda: rest_demo.build_trace(7),
        lambda: rest_demo.register_drafter("mine", model),
    ):
        with pytest.raises(
            UserError, match=r"takes .* and got .*rest_demo\.speculate\(tokenizer\)"
        ):
            mistake()


def test_it_loads_neither_gradio_nor_plotly():
    program = "import sys; sys.modules.update(gradio=None, plotly=None); import rest_demo; "
    subprocess.run(
        [sys.executable, "-c", program + "rest_demo.speculate, rest_demo.race"], check=True
    )
