"""The opening lesson: one pass predicts after every token, so it can check what it cannot write."""

from typing import TYPE_CHECKING, Any

from rest_demo.model.tokenizer import token_label
from rest_demo.teaching.studies import prompts
from rest_demo.teaching.studies.device import Device
from rest_demo.teaching.studies.finding import Finding, Findings, Setup, count
from rest_demo.teaching.studies.running import labels, model_of

if TYPE_CHECKING:
    from torch import Tensor

    from rest_demo.model.model import Model
    from rest_demo.model.sequence import TokenSequence

_WRITTEN = 5  # tokens: four to guess, and the bonus token
_RIVALS = 20  # of the model's next best tokens, among which a wrong guess is looked for


def predictions(setup: Setup, device: Device) -> Findings:
    yield from device.run(_predict, setup, passes=4 * _WRITTEN)


def _predict(setup: Setup) -> Findings:
    """Write a few tokens, one a pass. Then check them as guesses, with each wrong in turn."""
    yield Finding(message="Writing a few tokens, and then checking them in one pass")
    model = model_of(setup)
    start = model.tokenizer.encode(prompts.OPENING, add_special_tokens=False)
    sequence, text, wrong, written = _new_line(model), list(start), [], []
    unread = start
    for _ in range(_WRITTEN):
        (logits,) = sequence.extend(unread)
        written.append(_prediction(model, logits))
        unread = [written[-1]["token"]]
        text += unread
        wrong.append(_wrong_guess(model, logits))
    guesses = text[len(start) : -1]
    spoilt = [[*guesses[:at], wrong[at], *guesses[at + 1 :]] for at in range(len(guesses))]
    checks = [_one_pass(model, [*start, *each]) for each in (guesses, *spoilt)]
    checked = [place["prediction"]["token"] for place in checks[0][len(start) - 1 :]]
    facts = {
        "given": count(len(start), "token"),
        "written": count(_WRITTEN, "token"),
        "passes": count(_WRITTEN, "pass", "passes"),
        "guessed": count(len(guesses), "guess", "guesses"),
        "conclusion": f"With every guess right, one pass gives the same {_WRITTEN} tokens."
        if checked == text[len(start) :]
        else "Here two tokens were so nearly tied that rounding made this pass choose the other.",
    }
    yield Finding({"start": _one_pass(model, start), "written": written, "checks": checks}, facts)


def _new_line(model: "Model") -> "TokenSequence":
    """After the very first token of a sequence, a model predicts next to nothing of use."""
    sequence = model.new_sequence()
    sequence.extend(model.tokenizer.encode("\n"))
    return sequence


def _one_pass(model: "Model", tokens: list[int]) -> list[dict[str, Any]]:
    """Each token, with the prediction after it. A row of tokens is a tree with a single branch."""
    logits = _new_line(model).verify(tokens[:1], tokens[1:], range(-1, len(tokens) - 2))
    return [
        {"token": token, "text": text, "prediction": _prediction(model, row)}
        for token, text, row in zip(tokens, labels(model, tokens), logits, strict=True)
    ]


def _prediction(model: "Model", logits: "Tensor") -> dict[str, Any]:
    token = int(logits.argmax())
    p = float(logits.float().softmax(-1)[token])
    return {"token": token, "text": token_label(model.tokenizer, token), "p": round(p, 4)}


def _wrong_guess(model: "Model", logits: "Tensor") -> int:
    """The likeliest word that the model did not choose, so that the guess looks plausible."""
    best, *rivals = logits.topk(_RIVALS).indices.tolist()
    words = {
        token: token_label(model.tokenizer, token).strip().lower() for token in (best, *rivals)
    }
    return next(
        (token for token in rivals if words[token].isalpha() and words[token] != words[best]),
        rivals[0],
    )
