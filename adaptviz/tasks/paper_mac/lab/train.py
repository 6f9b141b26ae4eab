"""The DACT paper's training settings, on the official CLEVR and GQA downloads as they unpack."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from tqdm import tqdm

from adaptviz import ACT, DACT, Card, InputError, Rule, checkpoint, read_picture
from adaptviz.data import PAD, Example, gqa, pad_words, read_questions
from adaptviz.exits import Pretrained
from adaptviz.halting import Fixed, record, rule_to_json
from adaptviz.tasks.paper_mac.model import PunctuatedVocabulary, split_punctuated
from adaptviz.tasks.paper_mac.network import PaperMAC
from adaptviz.tasks.paper_mac.perception import backbone_of, pinned, resnet_features
from adaptviz.training import Batch, Objective, Options, Plan, Recipe, shuffled_rows, train

BATCH_SIZE = 64
Features = Callable[[str], NDArray[np.float32]]


@dataclass(frozen=True, kw_only=True)
class PaperStage:
    """What one of the paper's models is trained on, for how long, and from which model."""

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


def _clevr(root: Path, cache: Path, backbone: Pretrained) -> tuple[list[Example], Features]:
    """ResNet-101 features are computed once, and kept as float16: 0.4 MB a picture."""
    questions = _find(root, "CLEVR_train_questions.json")
    examples = read_questions(questions)
    cache.mkdir(parents=True, exist_ok=True)

    def path(image: str) -> Path:
        return cache / f"{Path(image).stem}.npy"

    for image in tqdm(sorted({e.image for e in examples if not path(e.image).exists()}), "features", delay=1):
        if not path(image).exists():  # another process of this run may have made it
            grid = resnet_features(read_picture(questions.parents[1] / "images" / "train" / image), backbone)
            np.save(unfinished := cache / f"unfinished-{os.getpid()}.npy", grid.astype(np.float16))
            unfinished.replace(path(image))
    return examples, lambda image: np.load(path(image)).astype(np.float32)


def _gqa(root: Path) -> tuple[list[Example], Features]:
    examples = read_questions(_find(root, "train_balanced_questions.json"))
    store = gqa.ObjectFeatures(_find(root, "gqa_objects_info.json").parent)
    if missing := next((e.image for e in examples if e.image not in store), None):
        raise InputError(f"gqa_objects_info.json has no entry for picture {missing}.")
    return examples, store.__getitem__


def _first_card(stage: PaperStage, examples: list[Example], channels: int, width: int) -> Card:
    counts = Counter(word for e in examples for word in split_punctuated(e.question))
    words = [PAD, *(word for word, _ in counts.most_common()), "?"]
    answers = sorted({str(e.answer) for e in examples})
    config = {"words": len(words), "answers": len(answers), "features": channels, "width": width // 2 * 2}
    if stage.dataset == "GQA":
        config |= {"kernel": 1, "max_steps": 4}
    else:
        config |= {"kernel": 3, "max_steps": 12}
    return Card(name="", architecture="paper-mac", config=config, vocabulary=words, answers=answers)


def train_paper(stage: PaperStage, name: str, options: Options) -> tuple[Card, PaperMAC]:
    """One stage, on the data set in `options.data`."""
    if options.data is None:
        raise InputError(f"{name} needs --data, the folder into which {stage.dataset} was unpacked.")
    rule, pretrained = stage.rule, {}
    parent, weights = checkpoint.read(options.path(stage.parent)) if stage.parent else (None, {})
    if stage.dataset == "GQA":
        examples, features = _gqa(options.data)
    else:
        backbone = pinned(backbone_of(parent.pretrained if parent else {}, options.backbone))
        pretrained = backbone.to_json()
        examples, features = _clevr(options.data, options.runs / f"features-{backbone.fingerprint}", backbone)
    if any(e.answer is None for e in examples):
        raise InputError("Every training question needs an answer.")
    if isinstance(rule, DACT | ACT) and options.cost is not None:
        rule = replace(rule, cost=options.cost)
    torch.manual_seed(options.seed)
    card = parent or _first_card(stage, examples, len(features(examples[0].image)), options.width)
    card = replace(card, config=card.config | {"memory_gate": stage.memory_gate}, pretrained=pretrained)
    network = PaperMAC(**card.config)
    # As in the authors' code, the gate is new: the parent had no use for one.
    network.load_state_dict(
        {key: w for key, w in weights.items() if not key.startswith("gate.")}, strict=False
    )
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
    entry = train(name, Objective(network, batch, loss), plan, options)
    entry["data"] = f"{len(examples):,} {stage.dataset} training questions"
    return replace(card, name=name, rule=rule_to_json(rule), training=[*card.training, entry]), network


def _recipes() -> dict[str, Recipe]:
    stages = {}
    for dataset, epochs, cost in (("CLEVR", 10, 0.005), ("GQA", 5, 0.005)):
        name = f"paper-{dataset.lower()}"
        stages[f"{name}-mac"] = base = PaperStage(dataset=dataset, epochs=epochs)
        tuned = replace(base, parent=f"{name}-mac", epochs=30)
        stages[f"{name}-gated"] = replace(tuned, memory_gate=True)
        for rule in (DACT(cost=cost), ACT(cost=cost)):
            stages[f"{name}-{rule.name}"] = replace(tuned, rule=rule)
    return {
        name: Recipe(partial(train_paper, stage), stage.parent, takes_cost=stage.rule.needs_gates)
        for name, stage in stages.items()
    }


RECIPES = _recipes()
