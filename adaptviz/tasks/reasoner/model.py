"""The object MAC as a model. A task adds how its objects are found, and what they are."""

import json
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from random import Random
from types import MappingProxyType
from typing import Any, ClassVar

import torch
from torch import Tensor

from adaptviz import (
    Card,
    CheckpointModel,
    InputError,
    Perception,
    SeenObject,
    State,
    Step,
    Trace,
    Wording,
    capabilities,
    checkpoint,
)
from adaptviz.data import (
    DataFiles,
    Dataset,
    Example,
    Vocabulary,
    check_present,
    picture_dataset,
    picture_in,
    question_key,
    read_questions,
)
from adaptviz.tasks.reasoner.grammar import Domain, draw
from adaptviz.tasks.reasoner.inputs import pad_inputs
from adaptviz.tasks.reasoner.mac import MASKED, ObjectMAC, Reasoner, current_keys
from adaptviz.tasks.reasoner.phrase_mac import PhraseMAC

ARCHITECTURES: dict[str, Callable[..., Reasoner]] = {"object-mac": ObjectMAC, "phrase-mac": PhraseMAC}


class ObjectModel(CheckpointModel[Reasoner]):
    """Its perceptions' features are [objects, features]. A scene is a list of the task's own objects."""

    batch_size = 256
    regions = 4
    in_place = True
    padding = MappingProxyType({"context": 0.0, "phrasing": 0.0, "shares": 0.0, "word_mask": MASKED})
    domain: ClassVar[Domain]
    columns: ClassVar[Mapping[str, slice]]
    """Where each attribute is among an object's features."""
    suggested_families: ClassVar[Sequence[str]]
    """From easy to hard."""

    def __init__(self, card: Card, weights: dict[str, Tensor]) -> None:
        architecture = partial(ARCHITECTURES[card.architecture], self.domain.pairs)
        super().__init__(card, checkpoint.restore(architecture, card, current_keys(weights)))

    @abstractmethod
    def scene_of(self, objects: Sequence[SeenObject]) -> list[Any]:
        """The scene that has these objects."""

    @abstractmethod
    def read_scenes(self, path: Path) -> Mapping[str, Sequence[Any]]:
        """A file's scenes, by picture name."""

    @abstractmethod
    def show_scene(self, rows: list[list[Any]], image: str) -> Perception:
        """A stored scene, on its picture or on a sketch."""

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.card.vocabulary)

    def read(self, question: str) -> Wording:
        return self.vocabulary.read(question)

    def start(self, perceptions: Sequence[Perception], wordings: Sequence[Wording]) -> State:
        state = self.network.start(**pad_inputs([w.ids for w in wordings], [p.features for p in perceptions]))
        return self._with_blocks(state, perceptions)

    def _with_blocks(self, state: State, perceptions: Sequence[Perception]) -> State:
        if not any(perception.blocked for perception in perceptions):
            return state
        masks = state["object_mask"][:, None].repeat(1, self.max_steps, 1)  # [B, N, O]
        for row, perception in enumerate(perceptions):
            for thing, step in perception.blocked:
                masks[row, step - 1, thing] = MASKED
        return state | {"step_masks": masks}

    @torch.inference_mode()
    def run(self, batch: Sequence[tuple[Perception, Wording]]) -> Step:
        return self.network.record(self.start(*zip(*batch, strict=True)))

    def shape(self, perception: Perception) -> None:
        return None

    def key(self, perception: Perception, wording: Wording) -> int:
        return question_key(wording)

    def arrays(self, perception: Perception, wording: Wording, outputs: Step) -> dict[str, Any]:
        arrays, count = super().arrays(perception, wording, outputs), len(perception.objects)
        arrays["signals"].pop("control", None)
        arrays["matches"] = arrays["signals"].pop("scores")[:, :count].sigmoid()
        return arrays | {"image_attention": arrays["image_attention"][:, :count]}

    def perceive_objects(self, objects: Sequence[SeenObject]) -> Perception:
        return Perception(objects=list(objects), features=self.domain.features(self.scene_of(objects)))

    def recall(self, trace: Trace) -> Perception:
        return replace(self.perceive_objects(trace.objects), picture=trace.picture, blocked=trace.blocked)

    def reopen(self, row: Mapping[str, Any], folder: Path | None = None) -> Perception:
        """On its own picture if `folder` has that, and the same objects are seen there. Else on a sketch."""
        path = folder and picture_in(folder, row["image"])
        if path and not (isinstance(self, capabilities.Downloads) and self.download_size()):
            seen = self.see(path)
            if scene_perception(self.domain, self.scene_of(seen.objects)).scene == row["scene"]:
                return seen
        try:
            return self.show_scene(json.loads(row["scene"]), row["image"])
        except (KeyError, TypeError, ValueError, IndexError) as error:
            raise InputError("This evaluation is damaged: an example's scene cannot be read.") from error

    def suggest(self, perception: Perception) -> list[str]:
        """Only the words are kept: the answers come from the model."""
        if not perception.familiar or not perception.objects:
            return []
        rng = Random(" ".join(o.name for o in perception.objects))
        speaker = self.domain.speaker(rng, self.scene_of(perception.objects), 0.0)
        families, suggestions = {family.name: family for family in self.domain.families}, []
        for name in self.suggested_families:
            drawn = [q.text for _ in range(5) if (q := draw(0, families[name], speaker, wanted=True))]
            # Training says "what color are the car" so that plurals are understood. It is not for show.
            if drawn := [text for text in drawn if "color are" not in text]:
                suggestions.append(min(drawn, key=len))
        return list(dict.fromkeys(suggestions))

    def dataset(self, files: DataFiles) -> Dataset:
        """Questions, with scenes for the true objects or with a folder of pictures to look at."""
        if files.questions is None:
            raise InputError(f"{self.name} is evaluated on --questions, with --scenes or --images.")
        if (files.scenes is None) == (files.images is None):
            raise InputError("Give either --scenes, for true objects, or --images, to look at the pictures.")
        examples = self.name_families(read_questions(files.questions))
        if files.scenes:
            scenes = self.read_scenes(files.scenes)
            check_present(examples, scenes, f"scene in {files.scenes.name}")
            name = f"{files.questions.name}, true objects"
            return Dataset(name, examples, lambda image: self.perceive_scene(scenes[image]), True)
        pictures = picture_dataset(self, examples, files)

        def look(image: str) -> Perception:
            seen = pictures.look(image)
            light = scene_perception(self.domain, self.scene_of(seen.objects))
            return replace(light, familiar=seen.familiar, warnings=seen.warnings)

        return replace(pictures, look=look, light=True)

    def perceive_scene(self, scene: Sequence[Any]) -> Perception:
        """A file's scene, with any warning that it is beyond the model's training."""
        return scene_perception(self.domain, scene)

    def name_families(self, examples: list[Example]) -> list[Example]:
        """Where a file only numbers them."""
        return examples

    def probes(self) -> Mapping[str, Callable[[Trace], capabilities.Probe]]:
        return {"words": self.words_probe}

    def words_probe(self, trace: Trace) -> capabilities.Probe:
        """Against words with a zero embedding, and objects with no attributes in the middle."""
        if not trace.objects:
            raise InputError("There are no objects to give credit to.")
        perception, ids = self.recall(trace), torch.tensor([self.vocabulary.encode(trace.words)])
        embedded, objects = self.network.embedding(ids), torch.from_numpy(perception.features)[None]

        def start(embedded: Tensor, objects: Tensor) -> State:
            count, present = len(objects), torch.ones(objects.shape[:2], dtype=torch.bool)
            state = self.network.start(
                ids.expand(count, -1), objects, present, embedded.expand(count, -1, -1)
            )
            return self._with_blocks(state, [perception] * count)

        position, parts = slice(-self.domain.geometry, None), len(self.columns) + 1
        vague, part_of = objects.clone(), torch.full([objects.shape[2]], parts - 1)
        vague[..., position][..., :2] = 0
        for part, columns in enumerate(self.columns.values()):
            vague[..., columns], part_of[columns] = 0, part
        word_groups = torch.arange(len(trace.words))[None, :, None].expand_as(embedded)
        object_groups = len(trace.words) + parts * torch.arange(objects.shape[1])[:, None] + part_of
        return capabilities.Probe(
            start,
            {"words": embedded, "objects": objects},
            (torch.zeros_like(embedded), vague),
            (word_groups, object_groups[None]),
            attributes={**self.columns, "position": position},
        )


def scene_perception(domain: Domain, scene: Sequence[Any]) -> Perception:
    """A scene's true objects, with no picture."""
    rounded = [[round(v, 4) if isinstance(v, float) else v for v in thing] for thing in scene]
    return Perception(features=domain.features(scene), scene=json.dumps(rounded, separators=(",", ":")))
