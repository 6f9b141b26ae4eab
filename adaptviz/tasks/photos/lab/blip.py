"""Training the exits on BLIP, over whole answers: the exits once, then gates for each rule, cost and seed.

Whatever depends on how good an exit is (temperatures, gates, the threshold of doubt) is fitted on its
guesses about photos that it never saw.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from pathlib import Path

import torch
from torch import Tensor, nn

from adaptviz import (
    ACT,
    DACT,
    Card,
    Fixed,
    InputError,
    Lab,
    Perception,
    PonderNet,
    Rule,
    State,
    Step,
    Wording,
    checkpoint,
)
from adaptviz.exits import (
    Contest,
    Exits,
    Gates,
    correct_exits,
    exit_weights,
    first_and_mean,
    fit_exits,
    fit_gates,
    out_of_fold,
)
from adaptviz.halting import rule_to_json
from adaptviz.tasks.photos.answers import Answers, Written, packed
from adaptviz.tasks.photos.blip import BLIP, FULL, Blip, BlipAdapter, BlipModel
from adaptviz.tasks.photos.lab.recording import Cache, Recorded, TuningSet, Weights, has_bfloat16, pinned
from adaptviz.tasks.photos.lab.study import Family, study
from adaptviz.tasks.photos.model import loaded, located
from adaptviz.training import Batch, Options, Recipe, seeded, train_recorded

RIDGE = 1000.0
RANKS = (32, 160)
"""Of the ridge maps in the first half of the layers, which know little, and in the second."""
CORRECTION_RANK, CORRECTION_UPDATES = 16, 200
IMITATION = 0.3
"""The weight of the decoder's own answers beside a known one."""
LISTED = 2
"""An answer is listed if GQA or the decoder gives it about so many photos."""
TRUSTED = 0.72
"""So many of the answers that are not doubted should be right."""
TYPICAL_LEAD = 0.1
SEEDS = 3
_AS_PUBLISHED = "blip-dact-paper"
"""DACT with the paper's cost. The other DACT models have `fit_stopping_gates`."""


def record(blip: Blip, state: State) -> Recorded:
    """Every layer's first and mean token, and what the decoder makes of the last."""
    hidden, real, features = state["hidden"].float(), state["real"], []
    for n, photo in enumerate(state["photo"].entries, 1):
        hidden = blip.layer(n, hidden, real, photo).hidden
        features.append(first_and_mean(hidden, real))
    decoded = blip.decode(hidden, real)
    return Recorded(torch.stack(features, 1), decoded.state, decoded.answers)


def listed_answers(data: TuningSet) -> list[str]:
    """The exits' classes."""
    given = {
        (text, photo)
        for label, written, photo in zip(data.labels, data.recorded.answers, data.photo.tolist(), strict=True)
        for text in [label or "yes", *written]
    }
    photos = Counter(text for text, _ in given)
    return sorted({"yes", "no", *(text for text, count in photos.items() if count >= LISTED)})


def all_logits(adapter: BlipAdapter, guesses: Tensor, state: Tensor, written: Sequence[Written]) -> Tensor:
    """[questions, steps, classes] before any temperature, from the exits' guesses and the decoder's record."""
    return torch.cat([adapter.head(guesses), adapter.last_logits(written, state)[:, None]], 1)


class Fitted:
    """Exits on the tuning set, and how they do on photos that they never saw."""

    def __init__(self, data: TuningSet, blip: Blip, scale: float) -> None:
        self.data, self.scale, self.answers = data, scale, Answers(listed_answers(data))
        self.adapter = BlipAdapter(blip, self.answers)
        pairs = list(zip(data.labels, data.recorded.answers, strict=True))
        self.labels = torch.tensor(
            [self._class(label or max(own, key=own.__getitem__), own) for label, own in pairs]
        )
        """Where there is no real answer, the decoder's. −100 if no step can give it."""
        self.targets = torch.stack([self._target(*pair) for pair in pairs])

    def _class(self, text: str, written: Written) -> int:
        number = self.answers.classes(list(dict.fromkeys([*written, text])))[text]
        return number if text in written or number < len(self.answers.listed) else -100

    def _target(self, label: str | None, written: Written) -> Tensor:
        """[listed]: an unlisted answer's weight is spread over all, which teaches an exit not to be sure."""
        weights = {text: chance * (IMITATION if label else 1) for text, chance in written.items()}
        if label:
            weights[label] = weights.get(label, 0) + 1
        target = torch.zeros(len(self.answers.listed))
        for text, number in self.answers.classes(list(weights)).items():
            if number < len(target):
                target[number] += weights[text]
            else:
                target += weights[text] / len(target)
        return target

    def exits(self, rows: Tensor) -> Exits:
        """A ridge map to the decoder's state, then a correction trained on the answer at every exit."""
        features, adapter = self.data.features(rows), self.adapter
        ranks = [RANKS[2 * n >= len(features)] for n in range(len(features))]
        ridged = fit_exits(features, self.data.recorded.state[rows], ridge=RIDGE, rank=ranks)

        def loss(guesses: Tensor, batch: Tensor) -> Tensor:
            with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16()):
                logits = nn.functional.linear(guesses, adapter.rows, adapter.bias)
            log_y = logits.float().log_softmax(-1)
            return -(log_y.mean(1) * self.targets[rows[batch]]).sum(-1).mean()

        updates = max(2, round(CORRECTION_UPDATES * self.scale))
        return correct_exits(ridged, features, loss, rank=CORRECTION_RANK, updates=updates)

    @cached_property
    def unseen(self) -> Tensor:
        """[questions, steps, classes]: logits of exits that did not see the question's photo."""
        _, state, written = self.data.recorded
        guesses = out_of_fold(self.exits, self.data.features(), self.data.photo)
        return all_logits(self.adapter, guesses, state, written)

    @cached_property
    def temperature(self) -> Tensor:
        """[steps]: at which each step is as sure, on average, as it is right on GQA.

        The likeliest temperature would leave the decoder too sure, as it weighs answers far down the list.
        """
        logits, labels = self.unseen[self.data.known], self.labels[self.data.known]
        return torch.tensor([_matching_temperature(own, labels) for own in logits.unbind(1)])

    @cached_property
    def contest(self) -> Contest:
        """What gates learn from. A question that no step can answer teaches them nothing."""
        rows = (self.labels >= 0).nonzero()[:, 0].split(512)
        return Contest.joined(
            [
                Contest.of(self.unseen[part] / self.temperature[:, None], self.labels[part], 16)
                for part in rows
            ]
        )

    def outcome(self, rule: Rule, gates: Gates | None) -> tuple[Tensor, Tensor, Tensor]:
        """Of each GQA question under this rule: its stop, its confidence, and whether it is right."""
        parts = []
        for rows in self.data.known.nonzero()[:, 0].split(256):
            logits = self.unseen[rows] / self.temperature[:, None]
            steps, chances, _ = rule.replay(logits, gates.all_steps(logits) if gates else None, rows)
            confidence, answer = chances.max(-1)
            parts.append((steps, confidence, answer == self.labels[rows]))
        steps, confidence, right = map(torch.cat, zip(*parts, strict=True))
        return steps, confidence, right


def _matching_temperature(logits: Tensor, labels: Tensor) -> float:
    accuracy, low, high = (logits.argmax(1) == labels).float().mean(), 0.5, 2.0
    for _ in range(8):
        middle = (low + high) / 2
        too_sure = (logits / middle).softmax(1).amax(1).mean() > accuracy
        low, high = (middle, high) if too_sure else (low, middle)
    return (low + high) / 2


def fit_stopping_gates(rule: Rule, seen: Contest, *, seed: int = 0, updates: int | None = None) -> Gates:
    """DACT's gates, with a cost on the steps that its bound really takes.

    The paper's cost is Σ p_n. These gates would lower it by setting p_1 to a third for every question, which
    turns the answer into a running average and stops nothing: the bound needs p_n · (N − n) to be under the
    answer's lead. So a step is charged here by how far it is from that.
    """
    gates = Gates(seen.logits.shape[1], rule.open_gate_bias)
    left = torch.arange(seen.logits.shape[1]).flip(0)

    def loss(batch: Batch, progress: float) -> Tensor:
        h, right = gates.from_signs(batch["signs"]), torch.zeros(len(batch["signs"]), dtype=torch.long)
        threat = h.sigmoid().cumprod(1) * left
        steps = (threat / (threat + TYPICAL_LEAD)).sum(1)
        return (
            DACT(cost=0).loss(batch["logits"], h, right) + (rule.ramped(progress).ponder_cost or 0) * steps
        ).mean()

    train_recorded(
        gates.parameters(), seen._asdict(), loss, updates=updates or 300, batch_size=256, rate=0.1, seed=seed
    )
    return gates.requires_grad_(False)


def doubt_threshold(confidence: Tensor, right: Tensor) -> float:
    """The lowest confidence from which `TRUSTED` of the answers are right."""
    enough = (t for t in range(101) if right[confidence >= t / 100].float().mean() >= TRUSTED)
    return next(enough, 100) / 100


@lru_cache(1)
def _fitted(source: str, folder: Path | None, runs: Path, scale: float) -> tuple[Card, Fitted]:
    TuningSet.examples_in(folder)  # refuses before the network is fetched
    base = pinned(Blip, BLIP, source)
    here = located(base, BLIP, "ADAPTVIZ_BLIP")
    data = TuningSet.read(Cache(Blip, here, record, runs, rough=True), folder)
    fitted = Fitted(data, loaded(Blip, here), scale)
    card = Card(
        name=FULL,
        architecture="blip-exits",
        config={},
        answers=fitted.answers.listed,
        pretrained=base.to_json(),
        method="BLIP, never stopping",
        summary=f"Exits and gates on a frozen BLIP, fitted on {data.name}.",
    )
    return card, fitted


def train_exits(name: str, options: Options) -> tuple[Card, nn.Module]:
    """The exits that every rule shares, as a model that always runs to the decoder."""
    card, fitted = _fitted(options.backbone or BLIP.name, options.data, options.runs, options.scale)
    exits = fitted.exits(torch.arange(len(fitted.labels)))
    exits.temperature = fitted.temperature
    return _finished(replace(card, name=name), Fixed(), None, fitted, options), Weights(
        exit_weights(exits, None)
    )


def train_gates(rule: Rule, name: str, options: Options) -> tuple[Card, nn.Module]:
    """Gates on the shared exits, by the rule's own loss."""
    card, weights = checkpoint.read(options.path(FULL))
    own, fitted = _fitted(
        options.backbone or card.pretrained["name"], options.data, options.runs, options.scale
    )
    if (own.pretrained["fingerprint"], own.answers) != (card.pretrained["fingerprint"], card.answers):
        raise InputError(
            f"{options.path(FULL)} was trained on other data or weights. Give --out another folder."
        )
    rule = rule if options.cost is None else replace(rule, cost=options.cost)  # type: ignore[call-arg]
    card, fit = replace(card, name=name, method=f"BLIP, {rule.label}"), fit_gates
    if isinstance(rule, DACT) and name.startswith(_AS_PUBLISHED):
        card = replace(card, method="BLIP, DACT with the paper’s cost")
    elif isinstance(rule, DACT):
        summary = f"{card.summary} Its cost is on the steps that it really takes, not on the paper’s Σ pₙ."
        card, fit = replace(card, summary=summary), fit_stopping_gates
    gates = fit(rule, fitted.contest, seed=options.seed, updates=options.scaled(300))
    card = _finished(card, rule, gates, fitted, options)
    return card, Weights(weights | gates.state_dict(prefix="gates."))


def _finished(card: Card, rule: Rule, gates: Gates | None, fitted: Fitted, options: Options) -> Card:
    """With its rule, its threshold of doubt, and its figures on the photos that its exits did not see."""
    steps, confidence, right = fitted.outcome(rule, gates)
    held_out = {"accuracy": float(right.float().mean()), "mean_steps": float(steps.float().mean())}
    return replace(
        card,
        rule=rule_to_json(rule),
        config={"doubt": doubt_threshold(confidence, right)},
        training=[*card.training, fitted.data.stage(options, held_out=held_out)],
    )


def _walk(model: BlipModel, cache: Cache, seen: Perception, wordings: list[Wording]) -> Step:
    assert seen.picture
    features, state, written = cache.recorded(seen.picture.image, [wording.text for wording in wordings])
    logits = all_logits(model.adapter, model.exits(features.unbind(1)), state.float(), written)
    texts = [packed([[]] * len(written))] * len(model.exits) + [packed([list(own) for own in written])]
    return {"logits": logits / model.exits.temperature[:, None], "written": torch.stack(texts, 1)}


# The plain names have the costs at which unseen tuning photos took about 85% of the steps.
_NAMED: dict[str, Rule] = {
    "blip-dact": DACT(cost=0.06),
    "blip-act": ACT(cost=0.05),
    "blip-pondernet": PonderNet(prior=0.2, beta=0.04),
}
_RULES = _NAMED | {
    **{f"blip-dact-{cost:g}": DACT(cost=cost) for cost in (0.02, 0.1)},
    **{f"{_AS_PUBLISHED}-{cost:g}": DACT(cost=cost) for cost in (0.0, 0.06, 0.3)},
    **{f"blip-act-{cost:g}": ACT(cost=cost) for cost in (0.0, 0.2)},
    "blip-pondernet-0.5": PonderNet(prior=0.5, beta=0.04),
}
RECIPES = {FULL: Recipe(train_exits)} | {
    seeded(name, seed): Recipe(
        partial(train_gates, rule), FULL, seed, takes_cost=rule.ponder_cost is not None
    )
    for name, rule in _RULES.items()
    for seed in range(SEEDS)
}
_FAMILY = Family(
    "blip",
    cache=lambda model, folders: Cache(Blip, model.base, record, folders.models.parent, rough=True),
    walk=_walk,
    decide=BlipModel.decide,
    ships=lambda name: name == FULL or name in _NAMED,
)
LAB = Lab(recipes=RECIPES, zoos={"blip-zoo": list(RECIPES)}, studies={"blip": partial(study, _FAMILY)})
