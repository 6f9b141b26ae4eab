"""Training the language model of the questions, on the grammar that the reasoner trains on."""

from random import Random

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from adaptviz.core.checkpoint import Card
from adaptviz.networks.words import PAD, split_words
from adaptviz.tasks.clevr.phrasing import Phrasing, tokens
from adaptviz.tasks.clevr.questions import CLEVR
from adaptviz.training.fit import Batch, Plan, Task, fit, shuffled_rows
from adaptviz.training.options import Options

QUESTIONS, UPDATES, BATCH_SIZE = 150_000, 4000, 128


def _questions(count: int, rng: Random) -> list[list[str]]:
    """All in casual wording, which holds the plain forms too, so that the rarer ones are seen often."""
    weights = [family.weight for family in CLEVR.families]
    made = CLEVR.generate(rng, rng.choices(range(len(weights)), weights, k=count), casual=1.0)
    return [tokens(split_words(question.text)) for _, question in made]


def train_phrasing(name: str, options: Options) -> tuple[Card, Phrasing]:
    """Predict each next word."""
    questions = _questions(options.scaled(QUESTIONS), Random(options.seed))
    vocabulary = [PAD, *sorted({token for question in questions for token in question})]
    ids, config = {token: i for i, token in enumerate(vocabulary)}, {"words": len(vocabulary), "width": 128}
    torch.manual_seed(options.seed)
    network = Phrasing(**config)

    def batch(number: int, _: float) -> Batch:
        chosen = shuffled_rows(len(questions), options.seed, number, BATCH_SIZE).tolist()
        rows = [torch.tensor([ids[token] for token in questions[row]]) for row in chosen]
        return {"ids": pad_sequence(rows, batch_first=True)}

    def loss(batch: Batch, _: float) -> tuple[Tensor, dict[str, Tensor]]:
        logits = network(batch["ids"][:, :-1])
        return F.cross_entropy(logits.flatten(0, 1), batch["ids"][:, 1:].flatten(), ignore_index=0), {}

    plan = Plan(
        updates=options.scaled(UPDATES), batch_size=BATCH_SIZE, rate=4e-3, seed=options.seed, bfloat16=False
    )
    entry = fit(name, Task(network, batch, loss), plan, options)
    entry |= {"stage": name, "data": f"{len(questions):,} generated questions"}
    card = Card(name=name, architecture="phrasing", config=config, vocabulary=vocabulary, training=[entry])
    return card, network
