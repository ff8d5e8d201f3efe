"""Tiny random models."""

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def network(family="llama", seed=0, **overrides):
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    shape = {
        "vocab_size": 49152,
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 2048,
        "initializer_range": 0.3,
        "bos_token_id": 1,
        "eos_token_id": 2,
        "pad_token_id": 0,
    }
    torch.manual_seed(seed)
    config = AutoConfig.for_model(family, **shape | overrides)
    return AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)


def save(folder, model, tokenizer):
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def letters(size=32):
    """A tokenizer of single characters, a to z first, with no special tokens."""
    from tokenizers import Tokenizer, decoders, models
    from transformers import PreTrainedTokenizerFast

    inner = Tokenizer(models.BPE({chr(ord("a") + n): n for n in range(size)}, []))
    inner.decoder = decoders.Fuse()
    return PreTrainedTokenizerFast(tokenizer_object=inner)


def model(family="llama", seed=0, tokenizer=None, fuse=True, pack=False, **overrides):
    """A loaded model that never ends its answer, with a made-up cost curve."""
    import torch

    from rest_demo.model.model import Model

    tokenizer = tokenizer or letters(overrides.get("vocab_size", 32))
    shape = {"vocab_size": len(tokenizer), "eos_token_id": None} | overrides
    made = Model("tiny", network(family, seed, **shape), tokenizer, torch.device("cpu"), fuse, pack)
    return with_costs(made)


def costs(plain=0.05, node=0.002):
    from rest_demo.costs import CostCurve

    return CostCurve((0, 64), (plain, plain + 64 * node))


def with_costs(made, **curve):
    from rest_demo.costs import Calibration

    made.calibration = Calibration(0.0, costs(**curve))
    return made


def lanes(made, prompt, drafters, stores=(), draft_model=None, details=False, **settings):
    """Race drafter classes on prompt ids. Returns (steps, results by lane)."""
    from rest_demo.drafting.drafter import Resources
    from rest_demo.racing.lanes import run_lanes
    from rest_demo.settings import Settings
    from rest_demo.tracing.passages import Passages

    resources = Resources(Settings(**settings), costs(), stores, made.vocabulary, draft_model)
    passages = Passages(made.tokenizer, stores, len(prompt), details)
    made_drafters = {name: kind(resources) for name, kind in drafters.items()}
    *steps, result = run_lanes(made, made_drafters, list(prompt), passages)
    return steps, result.lanes


def oracle(whole, depth=8, decoy=None):
    """A drafter that knows the whole text, and puts a wrong sibling before each right node."""
    from rest_demo import Drafter, DraftNode, DraftTree

    class Oracle(Drafter):
        def draft(self, tokens):
            nodes, parent = [], -1
            for token in whole[len(tokens) :][:depth]:
                nodes.append(DraftNode(parent, token ^ 1 if decoy is None else decoy))
                nodes.append(DraftNode(parent, token))
                parent = len(nodes) - 1
            return DraftTree(nodes)

    return Oracle


def reference(net, prompt, count, **options):
    """What transformers' own `generate` writes."""
    import torch

    ids = torch.tensor([prompt], device=net.device)
    options |= {"attention_mask": torch.ones_like(ids), "do_sample": False}
    return tuple(net.generate(ids, max_new_tokens=count, **options)[0, len(prompt) :].tolist())


def needs(library):
    """Skip unless this build of torch can prepack for that library."""
    import pytest
    import torch

    if not torch.backends.mkldnn.is_available() or (
        library == "MKL" and not torch.backends.mkl.is_available()
    ):
        pytest.skip(f"this build of torch has no {library}")
