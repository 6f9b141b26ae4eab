"""Traces of every shape that the viewer has panels for, with values that can be worked out by hand."""

import torch
from PIL import Image
from torch.nn.functional import one_hot

from adaptviz import ACT, DACT, Confidence, PonderNet, Trace

MARKUP = "<img src=x onerror=document.title='run'> $\\frac$ </script>"


def plain(rule=None, **details):
    """It says "no" for two steps and then "yes". Under DACT it stops at step 3 of 5."""
    logits = [[1.0, 0], [0.5, 0], [0, 4], [0, 5], [0, 9]]
    details = {"answers": ["no", "yes"], "model": "mine", "question": "Is it?"} | details
    return Trace(logits, [9.0, 9, -9, -9, -9], rule=rule or DACT(), **details)


def pair():
    """The second stops at step 1, and says "no"."""
    return [plain(), plain(ACT(), model="yours")]


def coins(**details):
    """Its answer tells the step at which it stopped."""
    answers = [f"after-{n}" for n in range(1, 7)]
    return Trace(5 * torch.eye(6), [-1.0] * 6, rule=PonderNet(), answers=answers, key=2**62 + 1, **details)


def photo(**details):
    """Step n looks at the n-th fifth of the picture, from the left."""
    picture, attention = Image.new("RGB", (200, 100), "white"), torch.eye(5)[:, None]
    words = {"words": ["is", "it"], "word_attention": [[0.9, 0.1]] * 2 + [[0.2, 0.8]] * 3}
    return plain(picture=picture, image_attention=attention, **words | details)


def text(tokens=3, steps=4):
    """Token i guesses "unsure" until step i + 1, and then stops with the guess " gi"."""
    settled = torch.arange(steps)[:, None] >= torch.arange(tokens) % steps
    logits = torch.where(settled[..., None], 20.0 * one_hot(torch.arange(tokens) + 1), 0.0)
    logits[..., 0] = 0.1
    return Trace.leading(
        logits,
        rule=Confidence(threshold=0.9),
        answers=["unsure", *(f" g{i}" for i in range(tokens))],
        positions=[f" t{i}" for i in range(tokens)],
        answer_at=-1,
    )


def board():
    """The first cell is given. The second is wrong at step 1 and mended at step 2. The last stays wrong."""
    logits = 3.0 * one_hot(torch.tensor([[0, 0, 1, 1], [0, 1, 1, 1], [0, 1, 1, 1]]))
    return Trace(
        logits, answers=["A", "B"], grid=(2, 2), label=[0, 1, 1, 0], clues=[True, False, False, False]
    )


def tokens(names, **details):
    """One step, at each of these tokens."""
    return Trace(torch.tensor([2.0, 0]).expand(1, len(names), 2), positions=names, **details)
