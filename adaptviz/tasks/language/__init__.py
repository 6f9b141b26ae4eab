"""Causal language models from Hugging Face, with an exit after every layer."""

from __future__ import annotations

from typing import TYPE_CHECKING

from adaptviz import Task

if TYPE_CHECKING:
    from adaptviz import Model


def _open(name: str) -> Model:
    from adaptviz.tasks.language.model import LanguageModel

    return LanguageModel(name)


TASK = Task(
    kind="language",
    title="a text to continue",
    first_choices={"hf:distilbert/distilgpt2": "Text: the next word"},
    prefix="hf:",
    open=_open,
    examples=("hf:distilbert/distilgpt2", "hf:HuggingFaceTB/SmolLM2-135M-Instruct"),
)
