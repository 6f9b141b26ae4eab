"""How faithful and how readable each method's attention is, over generated questions."""

from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from tqdm import tqdm

from adaptviz import Model, Trace, deletion
from adaptviz.tasks.clevr.lab.study import STAGES
from adaptviz.tasks.clevr.perception import true_perception
from adaptviz.tasks.clevr.questions import CLEVR
from adaptviz.tasks.clevr.questions.official import OFFICIAL
from adaptviz.tasks.reasoner.programs import attended_sets, members
from adaptviz.training import StudyFolders

MODELS = (
    "clevr-mac",
    "clevr-dact",
    "clevr-act",
    "clevr-pondernet",
    "clevr-dact-early-hints",
    "clevr-dact-no-hints",
    "clevr-dact-joint",
    "clevr-act-joint",
)
QUESTIONS = 180
SHARES = np.linspace(0, 1, 11)


def program_match(trace: Trace, sets: Sequence[int]) -> Tensor:
    """[steps taken, sets]: the overlap of each step's attention with each non-empty program set.

    A set counts as even attention over its members. Overlap is the mass that two maps share, 0 to 1.
    """
    assert trace.image_attention is not None
    ideal = torch.zeros(len(sets), len(trace.objects))
    for row, mask in zip(ideal, sets, strict=True):
        row[members(mask)] = 1 / mask.bit_count()
    return torch.minimum(trace.image_attention[: trace.steps, None], ideal).sum(-1)


def _measure(model: Model, count: int) -> dict[str, Any]:
    rows, curves, by_step = [], [], []
    asked = CLEVR.generate(Random("attention"), [i % len(OFFICIAL) for i in range(count)], per_scene=1)
    for scene, question in tqdm(asked, model.name, count):
        trace = model.ask(true_perception(scene), question.text)
        assert trace.image_attention is not None
        overlap, deleted = (
            program_match(
                trace, [s for s, _ in attended_sets(question.program) if s] or [(1 << len(scene)) - 1]
            ),
            deletion(model, trace),
        )
        curves.append(
            [np.interp(SHARES, np.linspace(0, 1, len(curve)), curve) for curve in deleted.curves.values()]
        )
        by_step.append(dict(enumerate(overlap.amax(1).tolist())))
        rows.append(
            {
                "steps": trace.steps,
                "steps_matching": float(overlap.amax(1).mean()),
                "sets_found": float(overlap.amax(0).mean()),
                "entropy": float(torch.special.entr(trace.image_attention[: trace.steps]).sum(-1).mean()),
                "agreement": deleted.agreement,
            }
        )
    return {
        **{str(name): mean for name, mean in pd.DataFrame(rows, dtype=float).mean().round(3).items()},
        "match_by_step": pd.DataFrame(by_step).mean().round(3).tolist(),
        "deletion": dict(zip(deleted.curves, np.mean(curves, 0).round(4).tolist(), strict=True)),
    }


def study_attention(folders: StudyFolders) -> None:
    models, count = folders.seeds("clevr", STAGES), folders.scaled(QUESTIONS)
    folders.write(
        "attention",
        {
            "questions": count,
            "models": {name: _measure(models[name][0], count) for name in MODELS if name in models},
        },
    )
