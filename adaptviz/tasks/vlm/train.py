"""Training the exits: heads once, then gates for each rule. The backbone stays frozen."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from adaptviz.core import checkpoint
from adaptviz.core.checkpoint import Card
from adaptviz.errors import InputError
from adaptviz.halting import Confidence, Fixed, Rule, rule_to_json
from adaptviz.tasks.vlm import fitting, loading
from adaptviz.tasks.vlm.cache import cache_in
from adaptviz.tasks.vlm.exits import Exits
from adaptviz.tasks.vlm.gqa_folder import LAYOUT, photos_in, questions_in
from adaptviz.tasks.vlm.settings import HeldOut, doubt_threshold
from adaptviz.tasks.vlm.shared_heads import FULL, restore_exits
from adaptviz.tasks.vlm.training_data import HELD_OUT, TrainingData, training_data
from adaptviz.training.options import Options

HEAD_EPOCHS, MIX_EPOCHS, GATE_EPOCHS = 5.0, 1.5, 8.0


@lru_cache(1)
def _data(folder: Path | None, runs: Path, backbone: str) -> TrainingData:
    if folder is None:
        raise InputError(f"The vlm recipes need --data, {LAYOUT}.")
    examples = [example for example in questions_in(folder).values() if example.answer]
    paths = photos_in(folder, examples)
    if len(paths) < HELD_OUT:
        raise InputError(
            f"Training needs answered questions about {HELD_OUT} photos or more, not {len(paths)}."
        )
    with torch.no_grad():
        return training_data(cache_in(runs, backbone), examples, paths)


@lru_cache(1)
def _out_of_fold(data: TrainingData, scale: float, seed: int) -> tuple[Tensor, fitting.Contest]:
    """The heads' mix, and what the gates learn from. Both need guesses about pictures that a head never saw."""
    torch.manual_seed(seed)
    guesses = fitting.unseen_guesses(data.train, data.shortlist, HEAD_EPOCHS * scale)
    mix = fitting.fit_mix(guesses, data.train, data.shortlist, MIX_EPOCHS * scale)
    return mix, fitting.contest(mix @ guesses, data.train.labels, data.shortlist)


def _fit_gates(exits: Exits, rule: Rule, data: TrainingData, options: Options) -> None:
    _, contest = _out_of_fold(data, options.scale, options.seed)
    torch.manual_seed(options.seed)
    standard = exits.heads.standardise(data.train.states)
    exits.gates = fitting.fit_gates(rule, standard, contest, GATE_EPOCHS * options.scale)


def train_heads(name: str, options: Options) -> tuple[Card, nn.Module]:
    """The heads that every rule shares, as a model that always runs to the last layer."""
    source = options.backbone or loading.DEFAULT
    source = str(Path(source).resolve()) if Path(source).is_dir() else source
    data = _data(options.data, options.runs, source)
    torch.manual_seed(options.seed)
    heads = fitting.fit_heads(data.train, data.shortlist, HEAD_EPOCHS * options.scale)
    heads.mix[:] = _out_of_fold(data, options.scale, options.seed)[0]
    steps, width, rank = heads.down.shape
    sizes = {"steps": steps, "width": width, "rank": rank, "classes": len(heads.whole)}
    exits = Exits(**sizes)
    exits.heads = heads.half().float()  # as it will be stored
    _fit_gates(exits, Fixed(), data, options)  # which leaves only the temperatures to learn
    config = {"backbone": source, "files": loading.fetch(loading.located(source)), "sizes": sizes}
    return _finished(Card(name=name, architecture="vlm-exits", config=config), exits, Fixed(), data, options)


def train_gates(rule: Rule, name: str, options: Options) -> tuple[Card, nn.Module]:
    """Gates and temperatures on the shared heads, by the rule's own loss."""
    card, exits, data = _parent(options)
    rule = rule if options.cost is None else replace(rule, cost=options.cost)  # type: ignore[call-arg]
    _fit_gates(exits, rule, data, options)
    return _finished(replace(card, name=name), exits, rule, data, options)


def choose_confidence(name: str, options: Options) -> tuple[Card, nn.Module]:
    """The baseline, which trains nothing: the cheapest threshold that loses half a point at most."""
    card, exits, data = _parent(options)
    held_out = HeldOut(data, exits)
    enough = held_out.under(Fixed()).accuracy - 0.005
    rules = [Confidence(threshold=percent / 100) for percent in range(30, 101, 5)]
    rule = next(rule for rule in rules if held_out.under(rule).accuracy >= enough or rule is rules[-1])
    return _finished(replace(card, name=name), exits, rule, data, options)


def _parent(options: Options) -> tuple[Card, Exits, TrainingData]:
    card, weights = checkpoint.read(options.path(FULL))
    source = card.config["backbone"]
    if options.backbone and source not in (options.backbone, str(Path(options.backbone).resolve())):
        raise InputError(f"{options.path(FULL)} was trained on {source}. Give --out another folder.")
    return card, restore_exits(card, weights), _data(options.data, options.runs, source)


def _finished(
    card: Card, exits: Exits, rule: Rule, data: TrainingData, options: Options
) -> tuple[Card, Exits]:
    """The card, with the doubt threshold and the figures of the held-out photos."""
    outcome = HeldOut(data, exits).under(rule)
    record: dict[str, Any] = {
        "command": options.command,
        "seed": options.seed,
        "settings": options.settings(),
        "examples": len(data.train),
        "data": f"{int(data.train.known.sum()):,} GQA questions from {options.data and options.data.name}",
        "held_out": {
            "questions": len(data.held_out),
            "first_token_accuracy": outcome.accuracy,
            "mean_steps": float(outcome.steps.float().mean()),
        },
    }
    config = card.config | {"doubt": doubt_threshold(outcome.confidence, outcome.right)}
    return replace(card, config=config, rule=rule_to_json(rule), training=[*card.training, record]), exits
