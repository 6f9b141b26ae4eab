"""The classifier that exits sit on: where it is, what it takes, and loading it once."""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import torch
from torch import nn

from adaptviz.core.hub import Pretrained, fingerprint
from adaptviz.errors import InputError
from adaptviz.exits.blocks import Named
from adaptviz.exits.classifier_adapters import ArrayAdapter, ClassifierAdapter, PictureAdapter, TextAdapter

_TAKES = {"ForSequenceClassification": "question", "ForImageClassification": "picture"}


class Backbone:
    """A name, a folder or a loaded module. What is no classifier is refused before any weights are fetched."""

    def __init__(
        self,
        network: str | os.PathLike[str] | Pretrained | nn.Module,
        blocks: Named | None = None,
        *,
        tokenizer: Any = None,
        processor: Any = None,
    ) -> None:
        self._blocks, self._prepare = blocks, processor if tokenizer is None else tokenizer
        self._adapter: ClassifierAdapter | None = None
        self._opening = Lock()
        self._network = network if isinstance(network, nn.Module) else None
        self.source: Pretrained | None
        """Where its files are, if it has any."""
        if isinstance(network, nn.Module):
            self.source, found = _origin(network), type(network).__name__
            config = getattr(network, "config", None)
            self.name = found if self.source is None else self.source.name
        elif isinstance(network, str | os.PathLike | Pretrained):
            self.source = network if isinstance(network, Pretrained) else Pretrained.named(os.fspath(network))
            stated = self.source.read_json()
            found = str((stated.get("architectures") or [stated.get("model_type")])[0])
            self.name, config = self.source.name, self.source.config() if _input_of(found) else None
        else:
            raise InputError(
                f"A network is hf:NAME, a folder or an nn.Module, not a {type(network).__name__}."
            )
        given = "question" if tokenizer is not None else "picture" if processor is not None else None
        is_plain = isinstance(network, nn.Module) and not hasattr(network, "main_input_name")
        takes = (given or "array") if is_plain else _input_of(found) or (given if config else None)
        if not takes:
            raise InputError(
                f"{self.name} is a {found}, not a classifier of texts or pictures. Give one that was fine-tuned to classify."
            )
        self.takes: str = takes
        self.answers = [] if is_plain else _class_names(self.name, config)

    @property
    def is_loaded(self) -> bool:
        return self._adapter is not None or self._network is not None

    def adapter(self, array: Any = None) -> ClassifierAdapter:
        """Made once, for all threads. A network that takes arrays is first tried on this one."""
        if self._adapter is None:
            with self._opening, torch.inference_mode(False):
                self._adapter = self._adapter or self._open(array)
        return self._adapter

    def _open(self, array: Any) -> ClassifierAdapter:
        network, prepare, is_text = self._network, self._prepare, self.takes == "question"
        if network is not None and self.takes == "array":
            return ArrayAdapter(network, [array, array], self._blocks)
        if prepare is None:
            if self.source is None:
                raise InputError(
                    f"Give the {'tokenizer' if is_text else 'processor'}= of this {self.name} too."
                )
            prepare = self.source.tokenizer() if is_text else self.source.image_processor()
        if network is None:
            from transformers import AutoModelForImageClassification, AutoModelForSequenceClassification

            assert self.source
            network = self.source.network(
                AutoModelForSequenceClassification if is_text else AutoModelForImageClassification
            )
        return (TextAdapter if is_text else PictureAdapter)(network, prepare, self._blocks)

    @cached_property
    def recorded(self) -> dict[str, Any]:
        """For a card: which weights these are, and where they can be found again, if anywhere."""
        found = fingerprint(self.adapter().blocks.network)
        if self.source is None:
            return {"fingerprint": found}
        return replace(
            self.source.pinned() if self._network is None else self.source, fingerprint=found
        ).to_json()


def _input_of(architecture: str) -> str | None:
    return next((takes for part, takes in _TAKES.items() if part in architecture), None)


def _origin(network: nn.Module) -> Pretrained | None:
    """Where Transformers loaded it from, unless that is a folder that has gone."""
    if not (name := getattr(network, "name_or_path", "")):
        return None
    if Path(name).is_dir():
        return Pretrained(name).pinned()
    return (
        None if Path(name).is_absolute() else Pretrained(name, getattr(network.config, "_commit_hash", None))
    )


def _class_names(name: str, config: Any) -> list[str]:
    if config.problem_type in ("regression", "multi_label_classification") or config.num_labels < 2:
        raise InputError(
            f"{name} gives scores, or several labels at once. Exits need one answer out of several classes."
        )
    if getattr(config, "is_encoder_decoder", False):
        raise InputError(f"{name} is an encoder with a decoder: two rows of blocks, where exits need one.")
    return [config.id2label[number] for number in range(config.num_labels)]
