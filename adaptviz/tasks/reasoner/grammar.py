"""What every question grammar is made of: templates, families and balanced drawing.

In a template, `{a|b}` is a choice, `{a|b||c|d}` a choice whose options after the double bar are
casual, and `$name` a slot or else a named template of the lexicon.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from adaptviz.data import answer_text
from adaptviz.tasks.reasoner.programs import Node, Unsuitable, World

Parts = list[Any]  # text, a slot's name as (name,), or a choice as [plain, casual]


@cache
def _parse(template: str) -> Parts:
    stack: list[Parts] = [[]]
    groups: list[list[Parts]] = []
    for token in re.split(r"(\|\||[{}|]|\$\w+)", template):
        if token == "{":
            stack[-1].append(choice := [[[]], []])  # type: ignore[var-annotated]
            groups.append(choice[0])
            stack.append(choice[0][0])
        elif token in ("|", "||"):
            if token == "||":
                groups[-1] = stack[-2][-1][1]
            stack[-1] = []
            groups[-1].append(stack[-1])
        elif token == "}":
            stack.pop()
            groups.pop()
        elif token:
            stack[-1].append((token[1:],) if token[0] == "$" else token)
    return stack[0]


class Speaker:
    """Words one question about one scene. `casual` is the chance of each casual option."""

    lexicon: Mapping[str, str] = {"polite": ""}

    def __init__(self, rng: Random, world: World, casual: float) -> None:
        self.rng, self.world, self.casual, self.apply = rng, world, casual, world.apply

    def say(self, template: str, **slots: str) -> str:
        return self._expand(_parse(template), slots)

    def _expand(self, parts: Parts, slots: dict[str, str]) -> str:
        text, random = "", self.rng.random
        for part in parts:
            if type(part) is str:
                text += part
            elif type(part) is tuple:
                name = part[0]
                text += slots[name] if name in slots else self._expand(_parse(self.lexicon[name]), slots)
            else:
                options = part[1] if part[1] and random() < self.casual else part[0]
                text += self._expand(options[int(random() * len(options))], slots)
        return text

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability


S = TypeVar("S", bound=Speaker)
Asked = tuple[Node, str]


class Family(NamedTuple, Generic[S]):
    name: str
    group: str
    ask: Callable[[S], Asked]
    weight: float = 1.0
    """How often training draws it."""


class Question(NamedTuple):
    text: str
    answer: str
    family: int
    program: Node


# Small counts come up far more often by chance, so most of them are drawn again.
_KEEP_COUNT = {0: 0.22, 1: 0.25, 2: 0.6}


def draw(index: int, family: Family[S], speaker: S, wanted: bool, tries: int = 8) -> Question | None:
    """A question of this family, with the answer `wanted` if it is a yes-or-no one."""
    for _ in range(tries):
        try:
            program, text = family.ask(speaker)
        except Unsuitable:
            continue
        result = program.result
        if type(result) is bool and result != wanted:
            continue
        if program.op == "count" and not speaker.chance(_KEEP_COUNT.get(result, 1)):
            continue
        return Question(
            _tidy(speaker.say("$polite ") + text), answer_text(result).rpartition(":")[2], index, program
        )
    return None


def _tidy(text: str) -> str:
    text = (
        re.sub(r"\ba (?=[aeio]|um)(?!one)", "an ", " ".join(text.split()))
        .replace(" ;", ";")
        .replace(" ,", ",")
    )
    return f"{text[0].upper()}{text[1:]}?"


@dataclass(frozen=True, eq=False)
class Domain:
    """A kind of scene, and the questions that can be asked about it."""

    name: str
    families: Sequence[Family[Any]]
    answers: list[str]
    scene: Callable[[Random, bool], Any]
    """(rng, whether to go beyond the usual number of objects) → a scene"""
    speaker: Callable[[Random, Any, float], Speaker]
    features: Callable[[Any], NDArray[np.float32]]
    geometry: int
    """How many of an object's features, the last ones, are not attributes."""
    pairs: Callable[[Tensor], Tensor]
    """Features [batch, objects, features] → how they stand to each other, as `pairs` describes."""
    noise: Callable[[np.random.Generator, NDArray[np.float32]], None]
    """Disturbs features in place, as perception would."""
    casual: float = 0.62
    """The share of training questions that are in casual wording."""
    usual_objects: int = 10
    """A scene with more is crowded, and trains in batches of its own, so that the rest need little padding."""

    def draw_families(self, rng: Random, count: int) -> list[int]:
        """Family indices, each as often as training asks it."""
        return rng.choices(range(len(self.families)), [family.weight for family in self.families], k=count)

    def generate(
        self,
        rng: Random,
        families: Sequence[int],
        *,
        casual: float = 0.0,
        crowded: bool = False,
        per_scene: int = 8,
    ) -> Iterator[tuple[Any, Question]]:
        """One (scene, question) for each family index. `casual` is the share in casual wording."""
        recent: list[tuple[Any, Speaker]] = []
        for count, index in enumerate(families):
            wanted, question, tries = rng.random() < 0.5, None, 0
            style = 0.55 * (rng.random() < casual)
            while question is None:
                # Scenes cost more than questions, so a family that fails tries earlier ones first.
                if tries >= len(recent) or (tries == 0 and count % per_scene == 0):
                    scene = self.scene(rng, crowded)
                    recent.append((scene, self.speaker(rng, scene, style)))
                    scene, speaker = recent[-1]
                else:
                    scene, speaker = recent[-1 - tries]
                speaker.casual, tries = style, tries + 1
                question = draw(index, self.families[index], speaker, wanted)
            yield scene, question
