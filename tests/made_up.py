"""Small evaluations whose stops are known by construction."""

import numpy as np
import pandas as pd
import torch
from PIL import Image

from adaptviz import ACT, Confidence, Evaluation, Trace


def stopping_at(stops, groups, model="mine", last=4, solved_at=None, **more):
    """Example i stops at `stops[i]`, and is right from step `solved_at[i]`, by default its stop."""
    steps = torch.arange(1, last + 1)

    def trace(i, stop, group, solved):
        logits = torch.stack([torch.ones(last), 6.0 * (steps >= solved)], 1)
        own = {"question": f"*is* <i>{i}</i> so?", "picture": Image.new("RGB", (8, 8), (i % 256, 0, 0))}
        gates = 16.0 * (steps >= stop) - 8
        return Trace(
            logits,
            gates,
            rule=ACT(),
            answers=["no", "yes"],
            model=model,
            group=group,
            **{"label": "yes"} | own | more,
        )

    examples = enumerate(zip(stops, groups, solved_at or stops, strict=True))
    return Evaluation.from_traces(trace(i, *example) for i, example in examples)


def sentences():
    """Three texts of two tokens, in which " cat" settles at step 3 and any other token at step 1."""

    def trace(tokens):
        settled = torch.arange(1, 5)[:, None] >= torch.tensor([3 if t == " cat" else 1 for t in tokens])
        logits = torch.stack([torch.zeros(4, 2), 6.0 * settled], -1)
        return Trace(logits, positions=tokens, rule=Confidence(), model="reader")

    return Evaluation.from_traces(map(trace, (["A", " cat"], [" cat", " sat"], ["A", " dog"])))


def tabled(steps, right=None, model="mine", rule=None, details=None, last=12, **columns):
    """An evaluation of only its stops, and of whether each answer is `right`. Example i asks "q i"."""
    table = pd.DataFrame({"question": [f"q {i}" for i in range(len(steps))], "steps": steps} | columns)
    table["prediction"] = "yes" if right is None else np.where(right, "yes", "no")
    table["answer"] = None if right is None else "yes"
    return Evaluation(
        model=model,
        rule=rule or ACT(),
        max_steps=last,
        answers=["no", "yes"],
        table=table,
        details=details or {},
    )
