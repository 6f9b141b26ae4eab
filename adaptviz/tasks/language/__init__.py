"""Causal language models from Hugging Face, with an exit after every layer."""

from adaptviz.tasks.task import Task

TASK = Task(
    package=__name__,
    kind="language",
    title="a text to continue",
    prefix="hf:",
    opens="model:LanguageModel",
    examples=("hf:distilbert/distilgpt2", "hf:HuggingFaceTB/SmolLM2-135M-Instruct"),
)
