"""How faithful and how readable each method's attention is, over generated questions."""

from random import Random
from typing import Any

import numpy as np
import pandas as pd
import torch
from tqdm import tqdm

from adaptviz.analysis.faithfulness import deletion, program_match
from adaptviz.core.model import Model
from adaptviz.networks.programs import attended_sets
from adaptviz.tasks.clevr.official import OFFICIAL
from adaptviz.tasks.clevr.perception import true_perception
from adaptviz.tasks.clevr.questions import CLEVR
from adaptviz.training.study_folders import StudyFolders

MODELS = ("clevr-mac", "clevr-dact", "clevr-act", "clevr-pondernet", "clevr-dact-unhinted")
QUESTIONS = 180
SHARES = np.linspace(0, 1, 11)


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
    models, count = folders.seeds("clevr"), folders.scaled(QUESTIONS)
    folders.write(
        "attention",
        {
            "questions": count,
            "models": {name: _measure(models[name][0], count) for name in MODELS if name in models},
        },
    )
