"""Training the exits on SmolVLM, over the first tokens of answers: the exits once, then gates for each rule."""

from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from types import SimpleNamespace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adaptviz import (
    ACT,
    DACT,
    Card,
    Confidence,
    InputError,
    Lab,
    Perception,
    PonderNet,
    Rule,
    State,
    Step,
    Wording,
    checkpoint,
    halting,
)
from adaptviz.exits import (
    Contest,
    Exits,
    correct_exits,
    exit_weights,
    fit_exits,
    fit_gates,
    fit_temperatures,
    out_of_fold,
)
from adaptviz.tasks.photos.lab.recording import Cache, Recorded, TuningSet, Weights, pinned
from adaptviz.tasks.photos.lab.study import Family, study
from adaptviz.tasks.photos.model import loaded, located
from adaptviz.tasks.photos.smolvlm import FULL, SMOLVLM, SmolVLM, SmolVLMModel, merge_forms
from adaptviz.training import Options, Recipe, train_recorded

RIDGE, RIDGE_RANK, CORRECTION_RANK = 100.0, 96, 32
NEAR_MISSES = 3
IMITATION = 0.1
"""The weight of the network's own answer beside a known one."""
DOUBT = 0.5


def record(backbone: SmolVLM, state: State) -> Recorded:
    """Every step's last token."""
    features = []
    for n in range(1, backbone.steps + 1):
        state, _ = backbone.block(state, n)
        features.append(backbone.features(state))
    return Recorded(torch.stack(features, 1), features[-1], [])


class Fitted:
    """Exits on the tuning set, and how they do on photos that they never saw.

    The softmax runs over a shortlist of first tokens: the answers', and the network's near misses.
    """

    def __init__(self, data: TuningSet, backbone: SmolVLM, scale: float) -> None:
        self.data, self.backbone, self.scale = data, backbone, scale
        tokens = backbone.first_tokens
        own = torch.cat(
            [backbone.head(part).topk(NEAR_MISSES).indices for part in data.recorded.state.split(256)]
        )
        first = torch.tensor([tokens.of(label) if label else -1 for label in data.labels]).where(
            data.known, own[:, 0]
        )
        shortlist = torch.cat([first, own.flatten()]).unique()
        forms = tokens.forms[shortlist]
        self.tokens = forms[forms >= 0].unique()
        self.forms = torch.where(forms >= 0, torch.searchsorted(self.tokens, forms), -1)
        self.labels = torch.searchsorted(shortlist, first)
        alone = torch.tensor(
            [tokens.text(c) == f" {label}" for c, label in zip(first, data.labels, strict=True)]
        )
        begun, ended = (first[rows].bincount(minlength=len(tokens.forms)) for rows in (data.known, alone))
        self.whole = (ended >= 2) & (ended >= 0.8 * begun)
        unseen = out_of_fold(self.exits, data.features(), data.photo, folds=3)
        self.mix = self._mix(unseen)
        self.unseen = torch.cat([self._logits(self.mix @ part) for part in unseen.split(256)])

    def exits(self, rows: Tensor) -> Exits:
        """A ridge map to the last layer's state, then a correction trained on the answer at every exit."""
        features = self.data.features(rows)
        ridged = fit_exits(features, self.data.recorded.state[rows], ridge=RIDGE, rank=RIDGE_RANK, slope=True)
        return correct_exits(
            ridged,
            features,
            lambda guesses, batch: self._loss(guesses, rows[batch]),
            rank=CORRECTION_RANK,
            updates=max(2, round(250 * self.scale)),
            batch_size=128,
        )

    def _mix(self, unseen: Tensor) -> Tensor:
        """[steps, steps]: the weight of each exit's own guess, at that exit and at later ones."""
        mix = torch.eye(unseen.shape[1], requires_grad=True)
        train_recorded(
            [mix],
            {"guesses": unseen, "rows": torch.arange(len(unseen))},
            lambda batch, _: self._loss(mix.tril() @ batch["guesses"], batch["rows"]),
            updates=max(2, round(80 * self.scale)),
            batch_size=128,
            rate=3e-2,
        )
        return mix.detach().tril()

    def _logits(self, guesses: Tensor) -> Tensor:
        return merge_forms(self.backbone.token_logits(guesses, self.tokens), self.forms)

    def _loss(self, guesses: Tensor, rows: Tensor) -> Tensor:
        own = self._logits(self.data.recorded.state[rows]).softmax(-1)
        answer = F.one_hot(self.labels[rows], own.shape[1])
        target = torch.where(self.data.known[rows, None], answer + IMITATION * own, own)
        return -(self._logits(guesses).log_softmax(-1).mean(1) * target).sum(-1).mean()


@lru_cache(1)
def _fitted(source: str, folder: Path | None, runs: Path, scale: float) -> tuple[Card, Fitted]:
    TuningSet.examples_in(folder)  # refuses before the network is fetched
    base = pinned(SmolVLM, SMOLVLM, source)
    here = located(base, SMOLVLM, "ADAPTVIZ_VLM")
    data = TuningSet.read(Cache(SmolVLM, here, record, runs, rough=True), folder)
    card = Card(
        name=FULL,
        architecture="vlm-exits",
        config={"backbone": base.name, "doubt": DOUBT},
        pretrained=base.to_json(),
        summary=f"Exits and gates on a frozen SmolVLM, fitted on {data.name}.",
    )
    return card, Fitted(data, loaded(SmolVLM, here), scale)


def train_exits(name: str, options: Options) -> tuple[Card, nn.Module]:
    """The exits that every rule shares, as a model that always runs to the last layer."""
    card, fitted = _fitted(options.backbone or SMOLVLM.name, options.data, options.runs, options.scale)
    exits = fitted.exits(torch.arange(len(fitted.labels)))
    exits.temperature[:-1] = fit_temperatures(fitted.unseen, fitted.labels.where(fitted.data.known, -100))
    weights = exit_weights(exits, None) | {"heads.mix": fitted.mix, "heads.whole": fitted.whole}
    return replace(card, name=name, training=[fitted.data.stage(options)]), Weights(weights)


def train_rule(rule: Rule, name: str, options: Options) -> tuple[Card, nn.Module]:
    """Gates on the shared exits, by the rule's own loss. A threshold trains nothing."""
    card, weights = checkpoint.read(options.path(FULL))
    source = card.config["backbone"]
    if options.backbone and source not in (options.backbone, str(Path(options.backbone).resolve())):
        raise InputError(f"{options.path(FULL)} was trained on {source}. Give --out another folder.")
    if "exits.temperature" not in weights:
        raise InputError(f"{options.path(FULL)} is from an earlier version. Delete it to train it again.")
    _, fitted = _fitted(options.backbone or source, options.data, options.runs, options.scale)
    rule = rule if options.cost is None else replace(rule, cost=options.cost)  # type: ignore[call-arg]
    if rule.needs_gates:
        tempered = fitted.unseen / weights["exits.temperature"][:-1, None]
        signs = Contest.of(fitted.unseen, fitted.labels).signs  # its gates read the logits as they come
        seen = Contest.of(tempered, fitted.labels)._replace(signs=signs)
        gates = fit_gates(rule, seen, seed=options.seed, updates=options.scaled(300))
        weights |= {
            "gates.weight": F.pad(gates.weight, (0, 0, 0, 1)),
            "gates.bias": F.pad(gates.bias, (0, 1)),
        }
    stages = [*card.training, fitted.data.stage(options)]
    return replace(card, name=name, rule=halting.rule_to_json(rule), training=stages), Weights(weights)


_RULES: dict[str, Rule] = {
    "vlm-confidence": Confidence(threshold=0.7),
    "vlm-dact": DACT(cost=0.03),
    "vlm-act": ACT(cost=0.1),
    "vlm-pondernet": PonderNet(prior=0.2, beta=0.03),
    **{f"vlm-dact-{cost:g}": DACT(cost=cost) for cost in (0.0, 0.15, 0.5)},
    **{f"vlm-act-{cost:g}": ACT(cost=cost) for cost in (0.0, 0.03, 0.5)},
    **{f"vlm-pondernet-{prior:g}": PonderNet(prior=prior, beta=0.03) for prior in (0.1, 0.5)},
}
RECIPES = {FULL: Recipe(train_exits)} | {
    name: Recipe(partial(train_rule, rule), FULL, takes_cost=rule.ponder_cost is not None)
    for name, rule in _RULES.items()
}


def _walk(model: SmolVLMModel, _: Cache, seen: Perception, wordings: list[Wording]) -> Step:
    walker = SimpleNamespace(step=model.walk, max_steps=model.max_steps)
    return halting.record(walker, model.start([seen] * len(wordings), wordings))


_FAMILY = Family(
    "vlm",
    cache=lambda model, folders: Cache(SmolVLM, model.base, record, folders.models.parent),
    walk=_walk,
    decide=SmolVLMModel.decide,
    ships=lambda _: True,
)
LAB = Lab(recipes=RECIPES, zoos={"vlm-zoo": list(RECIPES)}, studies={"vlm": partial(study, _FAMILY)})
