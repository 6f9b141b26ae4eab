"""The DACT paper's training settings, on the official CLEVR and GQA downloads as they unpack."""

import io
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from tqdm import tqdm

from adaptviz.core import checkpoint
from adaptviz.core.checkpoint import Card
from adaptviz.core.examples import Example
from adaptviz.core.pictures import read_picture
from adaptviz.core.storage import write_bytes
from adaptviz.data import clevr, gqa
from adaptviz.errors import InputError
from adaptviz.halting import ACT, DACT, Fixed, Rule, rule_to_json
from adaptviz.halting.loop import record
from adaptviz.networks.batches import pad_words
from adaptviz.networks.words import PAD, PunctuatedVocabulary, split_punctuated
from adaptviz.tasks.paper_mac.network import PaperMAC
from adaptviz.tasks.paper_mac.perception import resnet_features
from adaptviz.training.fit import Batch, Plan, Task, fit, shuffled_rows
from adaptviz.training.options import Options

BATCH_SIZE = 64
Features = Callable[[str], NDArray[np.float32]]


@dataclass(frozen=True, kw_only=True)
class PaperStage:
    dataset: str
    epochs: int
    rule: Rule = Fixed()
    parent: str | None = None
    memory_gate: bool = False


def _find(root: Path, name: str) -> Path:
    """The archives unpack into folders whose names differ with the version and the unpacker."""
    for pattern in (name, f"*/{name}", f"*/*/{name}"):
        if found := sorted(root.glob(pattern)):
            return found[0]
    raise InputError(f"{root} has no {name}, within two folders of it.")


def _clevr(root: Path, cache: Path) -> tuple[list[Example], Features]:
    """ResNet-101 features are computed once, and kept as float16: 0.4 MB a picture."""
    questions = _find(root, "CLEVR_train_questions.json")
    examples = list(clevr.read_questions(questions))
    cache.mkdir(parents=True, exist_ok=True)

    def path(image: str) -> Path:
        return cache / f"{Path(image).stem}.npy"

    for image in tqdm(sorted({e.image for e in examples if not path(e.image).exists()}), "features", delay=1):
        if not path(image).exists():  # another process of this run may have made it
            grid = resnet_features(read_picture(questions.parents[1] / "images" / "train" / image))
            np.save(file := io.BytesIO(), grid.astype(np.float16))
            write_bytes(path(image), file.getvalue())
    return examples, lambda image: np.load(path(image)).astype(np.float32)


def _gqa(root: Path) -> tuple[list[Example], Features]:
    examples = list(gqa.read_questions(_find(root, "train_balanced_questions.json")))
    store = gqa.ObjectFeatures(_find(root, "gqa_objects_info.json").parent)
    if missing := next((e.image for e in examples if e.image not in store), None):
        raise InputError(f"gqa_objects_info.json has no entry for picture {missing}.")
    return examples, store.__getitem__


def train_paper(stage: PaperStage, name: str, options: Options) -> tuple[Card, PaperMAC]:
    if options.data is None:
        raise InputError(f"{name} needs --data, the folder into which {stage.dataset} was unpacked.")
    is_gqa, rule = stage.dataset == "GQA", stage.rule
    examples, features = _gqa(options.data) if is_gqa else _clevr(options.data, options.runs / "features")
    if any(e.answer is None for e in examples):
        raise InputError("Every training question needs an answer.")
    if isinstance(rule, DACT | ACT) and options.cost is not None:
        rule = replace(rule, cost=options.cost)

    torch.manual_seed(options.seed)
    if stage.parent:
        card, weights = checkpoint.read(options.path(stage.parent))
    else:
        words = [
            PAD,
            *(
                word
                for word, _ in Counter(
                    w for e in examples for w in split_punctuated(e.question)
                ).most_common()
            ),
            "?",
        ]
        answers, weights = sorted({str(e.answer) for e in examples}), {}
        config = {
            "words": len(words),
            "answers": len(answers),
            "features": len(features(examples[0].image)),
            "width": options.width // 2 * 2,
        }
        config |= {
            "kernel": 1 if is_gqa else 3,
            "max_steps": 4 if is_gqa else 12,
            "memory_gate": stage.memory_gate,
            "skip_empty": is_gqa,
        }
        card = Card(name=name, architecture="paper-mac", config=config, vocabulary=words, answers=answers)
    network = PaperMAC(**card.config)
    network.load_state_dict(weights, strict=bool(weights))
    vocabulary, labels = (
        PunctuatedVocabulary(card.vocabulary),
        {answer: i for i, answer in enumerate(card.answers)},
    )

    def batch(number: int, _: float) -> Batch:
        chosen = [
            examples[i]
            for i in shuffled_rows(len(examples), 10 * options.seed + len(card.training), number, BATCH_SIZE)
        ]
        return {
            "words": pad_words([vocabulary.read(e.question).ids for e in chosen]),
            "features": torch.from_numpy(np.stack([features(e.image) for e in chosen])),
            "labels": torch.tensor([labels[str(e.answer)] for e in chosen]),
        }

    def loss(batch: Batch, _: float) -> tuple[Tensor, dict[str, Tensor]]:
        out = record(network, network.start(batch["words"], batch["features"]))
        with torch.no_grad():
            steps, chances, _curves = rule.replay(out["logits"], out["gate_logits"])
        figures = {
            "accuracy": (chances.argmax(-1) == batch["labels"]).float().mean(),
            "mean_steps": steps.float().mean(),
        }
        return rule.loss(out["logits"], out["gate_logits"], batch["labels"]).mean(), figures

    updates = options.scaled(stage.epochs * max(1, len(examples) // BATCH_SIZE // options.devices))
    plan = Plan(
        updates=updates,
        batch_size=min(BATCH_SIZE, len(examples)),
        rate=1e-4,
        seed=options.seed,
        optimizer="adam",
        clip=8,
        averaging=0.999,
        bfloat16=False,
        curve_points=stage.epochs,
    )
    entry = fit(name, Task(network, batch, loss), plan, options) | {
        "stage": name,
        "data": f"{len(examples):,} {stage.dataset} training questions",
    }
    return replace(card, name=name, rule=rule_to_json(rule), training=[*card.training, entry]), network
