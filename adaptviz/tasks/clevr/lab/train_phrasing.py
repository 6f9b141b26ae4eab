"""Training the language model of the questions, on the very questions that the reasoner trains on."""

import torch
import torch.nn.functional as F
from torch import Tensor

from adaptviz import Card, checkpoint
from adaptviz.data import PAD
from adaptviz.tasks.clevr.doubts import EDGE, Phrasing, tokens
from adaptviz.tasks.reasoner.lab.pool import shared_pool
from adaptviz.tasks.reasoner.lab.training import Stage
from adaptviz.training import Batch, Objective, Options, Plan, train

BATCH_SIZE = 128


def train_phrasing(stage: Stage, updates: int, name: str, options: Options) -> tuple[Card, Phrasing]:
    """Predict each next word of the questions of `stage`."""
    assert stage.parent and stage.questions
    words = checkpoint.read(options.path(stage.parent))[0].vocabulary
    pool = shared_pool(stage.domain, tuple(words), options.scaled(stage.questions), options.runs)
    vocabulary = [PAD, *sorted(set(tokens(words[1:])))]
    token_ids, edge = (
        torch.tensor([vocabulary.index(token) for token in tokens(words)[1:-1]]),
        vocabulary.index(EDGE),
    )
    config = {"words": len(vocabulary), "width": 128}
    torch.manual_seed(options.seed)
    network = Phrasing(**config)

    def batch(number: int, _: float) -> Batch:
        ids = token_ids[pool.batch(options.seed, number, BATCH_SIZE)["words"]]
        ids = F.pad(F.pad(ids, (1, 0), value=edge), (0, 1))
        return {"ids": ids.scatter(1, (ids != 0).sum(1, keepdim=True), edge)}

    def loss(batch: Batch, _: float) -> tuple[Tensor, dict[str, Tensor]]:
        logits = network(batch["ids"][:, :-1]).float()
        return F.cross_entropy(logits.flatten(0, 1), batch["ids"][:, 1:].flatten(), ignore_index=0), {}

    plan = Plan(updates=options.scaled(updates), batch_size=BATCH_SIZE, rate=6e-3, seed=options.seed)
    entry = train(name, Objective(network, batch, loss), plan, options)
    entry["data"] = f"{len(pool):,} generated questions"
    return Card(
        name=name, architecture="phrasing", config=config, vocabulary=vocabulary, training=[entry]
    ), network
