"""Generated questions as tensors. Generating one costs more than training on it, so runs share a pool."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from random import Random
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor
from tqdm import tqdm

from adaptviz.data import BREAK, PAD, UNKNOWN, split_words
from adaptviz.tasks.reasoner.grammar import Domain, Question
from adaptviz.tasks.reasoner.inputs import pad_inputs
from adaptviz.tasks.reasoner.programs import attended_sets
from adaptviz.training import Batch, shuffled_rows

CROWDED = 0.06
"""The share of questions whose scenes have unusually few or many objects."""
CHUNK = 256
TOGETHER = 4
MOST_HINTS = 6
FILLERS = ("the", "a", "is", "are", "there", "of", "that")


def generate(domain: Domain, rng: Random, count: int, casual: float) -> Iterator[tuple[Any, Question]]:
    """(scene, question) pairs as training sees them."""
    for start in range(0, count, CHUNK):
        families = domain.draw_families(rng, min(CHUNK, count - start))
        yield from domain.generate(rng, families, casual=casual, crowded=rng.random() < CROWDED)


def learnable_words(domain: Domain, count: int) -> list[str]:
    """The words that come up often enough in `count` questions to be learned, commonest first."""
    made = generate(domain, Random("vocabulary"), count, float(domain.casual > 0))
    seen = Counter(word for _, question in made for word in split_words(question.text))
    return [PAD, UNKNOWN, *(word for word, n in seen.most_common() if n >= 2)]


def _slipped(words: list[str], rng: Random, casual: bool) -> list[str]:
    """Now and then with a word that was never learned, or as typed in haste: a small word lost or added."""
    if rng.random() < 0.05:
        words.insert(rng.randint(0, len(words)), UNKNOWN)
    if casual and rng.random() < 0.08:
        place = rng.randrange(len(words))
        if words[place] in FILLERS and len(words) > 1:
            del words[place]
        elif rng.random() < 0.3:
            words.insert(place, rng.choice(FILLERS))
    return words


class Pool:
    """Questions with their scenes, answers and hints, one row each."""

    def __init__(self, domain: Domain, tensors: Batch) -> None:
        self.domain, self.tensors = domain, tensors
        self.lengths = (tensors["words"] != 0).sum(1)
        self._crowded = (tensors["present"].sum(1) > domain.usual_objects)[tensors["scene"]]
        self._crowded_share = float(self._crowded.float().mean())
        self._eligible = lru_cache(maxsize=2)(self._rows)

    def __len__(self) -> int:
        return len(self.lengths)

    @classmethod
    def of(
        cls,
        domain: Domain,
        vocabulary: Sequence[str],
        made: Iterable[tuple[Any, Question]],
        slips: bool = False,
    ) -> "Pool":
        ids, rng = {word: i for i, word in enumerate(vocabulary)}, Random("slips")
        labels = {answer: i for i, answer in enumerate(domain.answers)}
        places: dict[tuple[Any, ...], int] = {}
        words, facts, hints = [], [], []
        for scene, question in made:
            typed = split_words(question.text, breaks=BREAK in ids)
            words.append(
                [ids.get(w, 1) for w in (_slipped(typed, rng, domain.casual > 0) if slips else typed)]
            )
            size = sum(node.op != "filter" for node in question.program.walk())
            facts.append((places.setdefault(tuple(scene), len(places)), labels[question.answer], size))
            sets = [(mask, 1 + ranked) for mask, ranked in attended_sets(question.program)]
            hints.append(np.array((sets + [(0, 0)] * MOST_HINTS)[:MOST_HINTS], np.int32))
        tensors = pad_inputs(words, [domain.features(scene) for scene in places])
        tensors |= {"words": tensors["words"].short(), "objects": tensors["objects"].half()}
        tensors |= dict(zip(("scene", "labels", "size"), torch.tensor(facts).T.contiguous(), strict=True))
        return cls(domain, tensors | {"hints": torch.from_numpy(np.stack(hints))})

    def take(self, rows: Tensor, noise: np.random.Generator | None = None, hints: bool = False) -> Batch:
        """These rows, with no more padding than they need. `noise` disturbs the objects as perception would.

        With `hints`, that is each question's sets [B, hints, objects], and `hint_kinds` 0 for unused, 1 a set, 2 a ranked pick.
        """
        tensors = self.tensors
        scenes = tensors["scene"][rows]
        count = max(1, int(tensors["present"][scenes].sum(1).max()))
        objects, present = tensors["objects"][scenes, :count].float(), tensors["present"][scenes, :count]
        if noise:
            self.domain.noise(noise, objects.numpy())
        batch = {
            "words": tensors["words"][rows, : int(self.lengths[rows].max())].long(),
            "objects": objects,
            "present": present,
            "labels": tensors["labels"][rows],
        }
        if hints:
            masks, kinds = tensors["hints"][rows].unbind(-1)
            batch |= {"hints": (masks[..., None] >> torch.arange(count) & 1).float(), "hint_kinds": kinds}
        return batch

    def batch(self, seed: int, number: int, size: int, longest: int = 99, hints: bool = False) -> Batch:
        """`longest` limits the programs' sizes.

        Neighbouring batches are drawn together and sorted by length, so that little is padding.
        """
        group, part = divmod(number, TOGETHER)
        rng = Random(f"{seed} {group}")
        eligible = self._eligible(longest)[rng.random() < self._crowded_share]
        rows = eligible[shuffled_rows(len(eligible), seed, group, size * TOGETHER)]
        parts = rows[self.lengths[rows].argsort(stable=True)].tensor_split(min(TOGETHER, len(rows)))
        chosen = rng.sample(parts, len(parts))[part % len(parts)]
        return self.take(chosen, np.random.default_rng([seed, number]), hints)

    def in_order_of_length(self, size: int = 256) -> tuple[Tensor, ...]:
        """All rows, in batches with little padding."""
        return tuple((self.lengths + 1000 * self._crowded).argsort(stable=True).split(size))

    def _rows(self, longest: int) -> tuple[Tensor, Tensor]:
        """Those about usual scenes and about crowded ones. A pool too small to have such rows gives all."""
        short, everything = self.tensors["size"] <= longest, torch.arange(len(self))
        usual, crowded = everything[short & ~self._crowded], everything[short & self._crowded]
        usual = usual if len(usual) else everything
        return usual, crowded if len(crowded) else usual


@lru_cache(maxsize=2)
def shared_pool(domain: Domain, vocabulary: tuple[str, ...], count: int, folder: Path) -> Pool:
    """Generated once, and kept in `folder`. Pools of different sizes have different questions."""
    sample = [question.text for _, question in generate(domain, Random(0), CHUNK, domain.casual)]
    digest = hashlib.sha256(repr((sample, vocabulary)).encode()).hexdigest()[:8]
    path = folder / f"{domain.name}-questions-{count}-{digest}.safetensors"
    if not path.exists():
        made = tqdm(
            generate(domain, Random(f"pool {count}"), count, domain.casual), "questions", count, mininterval=1
        )
        tensors = Pool.of(domain, vocabulary, made, slips=True).tensors
        folder.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=folder, delete=False) as file:
            file.write(save({name: values.clone() for name, values in tensors.items()}))
        Path(file.name).replace(path)
    return Pool(domain, load_file(path))
