"""Training batches of generated questions. No question is seen twice."""

from collections import Counter
from functools import lru_cache
from random import Random
from typing import Any

import numpy as np
import torch

from adaptviz.networks.batches import pad_inputs
from adaptviz.networks.grammar import Domain, Question
from adaptviz.networks.programs import attended_sets
from adaptviz.networks.words import PAD, UNKNOWN, split_words
from adaptviz.training.fit import Batch

CROWDED = 0.06
TOGETHER = 4
MOST_HINTS = 6


def learnable_words(domain: Domain, count: int) -> list[str]:
    """The words that come up often enough in `count` questions to be learned, commonest first."""
    rng = Random("vocabulary")
    families = rng.choices(range(len(domain.families)), [f.weight for f in domain.families], k=count)
    made = domain.generate(rng, families, casual=float(domain.casual > 0))
    seen = Counter(word for _, question in made for word in split_words(question.text))
    return [PAD, UNKNOWN, *(word for word, n in seen.most_common() if n >= 2)]


class QuestionStream:
    def __init__(self, domain: Domain, vocabulary: list[str]) -> None:
        self.domain, self.ids = domain, {word: i for i, word in enumerate(vocabulary)}
        self.labels = {answer: i for i, answer in enumerate(domain.answers)}
        # Fine-tunes with one seed see the same batches, so a zoo draws them once.
        self._group = lru_cache(maxsize=256)(self._draw_group)
        # Rough program sizes, to start training on the short ones.
        samples = domain.generate(Random(0), range(len(domain.families)))
        self.sizes = [sum(n.op != "filter" for n in question.program.walk()) for _, question in samples]

    def batch(self, seed: int, number: int, size: int, *, longest: int = 99, hints: bool = False) -> Batch:
        """`longest` limits the programs' sizes.

        Neighbouring batches are drawn together and sorted by length, so that little is padding.
        """
        group, part = divmod(number, TOGETHER)
        return dict(self._group(f"{seed} {group}", size, longest, hints)[part])

    def questions(self, rng: Random, count: int, longest: int = 99) -> list[tuple[Any, Question]]:
        """(scene, question) pairs, whose scenes are either all crowded or all usual."""
        domain = self.domain
        weights = [f.weight * (n <= longest) for f, n in zip(domain.families, self.sizes, strict=True)]
        families = rng.choices(range(len(weights)), weights, k=count)
        return list(domain.generate(rng, families, casual=domain.casual, crowded=rng.random() < CROWDED))

    def _draw_group(self, seed: str, size: int, longest: int, hints: bool) -> list[Batch]:
        rng = Random(seed)
        made = self.questions(rng, size * TOGETHER, longest)
        made.sort(key=lambda pair: pair[1].text.count(" "))
        batches = [self.collate(made[i : i + size], rng) for i in range(0, len(made), size)]
        for i, batch in enumerate(batches * hints):
            batch |= _hints([q for _, q in made[i * size : (i + 1) * size]], batch["present"].shape[1])
        rng.shuffle(batches)
        return batches

    def collate(self, made: list[tuple[Any, Question]], noise: Random | None = None) -> Batch:
        words = [[self.ids.get(word, 1) for word in split_words(q.text)] for _, q in made]
        for ids in words:
            if noise and noise.random() < 0.05:  # so that a word it never learned does little harm
                ids.insert(noise.randint(0, len(ids)), 1)
        batch = pad_inputs(words, [self.domain.features(scene) for scene, _ in made])
        if noise:
            self.domain.noise(np.random.default_rng(noise.getrandbits(32)), batch["objects"].numpy())
        return batch | {"labels": torch.tensor([self.labels[q.answer] for _, q in made])}


def _hints(questions: list[Question], objects: int) -> Batch:
    """Each question's sets [B, hints, objects], and their kinds: 0 unused, 1 a set, 2 a ranked pick."""
    masks, kinds = np.zeros((2, len(questions), MOST_HINTS), np.int64)
    for row, question in enumerate(questions):
        for slot, (mask, ranked) in enumerate(attended_sets(question.program)[:MOST_HINTS]):
            masks[row, slot], kinds[row, slot] = mask, 1 + ranked
    sets = torch.from_numpy(masks)[..., None] >> torch.arange(objects) & 1
    return {"hints": sets.float(), "hint_kinds": torch.from_numpy(kinds)}
