"""Weights and vocabularies saved by the DACT authors' code, turned into a checkpoint."""

import io
import pickle
import re
import warnings
from pathlib import Path
from typing import Any, NoReturn

import torch
from torch import Tensor

from adaptviz import ACT, DACT, Card, Fixed, InputError, checkpoint
from adaptviz.data import PAD
from adaptviz.halting import rule_to_json

RULES = {"dact": DACT(), "act": ACT(), "mac": Fixed(), "mac-gate": Fixed()}
_NAMES = {
    "conv.1": "stem.0",
    "conv.4": "stem.1",
    "embed": "embedding",
    "lstm": "encoder",
    "controller.mem_0": "first_memory",
    "controller.control.shared_control_proj": "shared_ask",
    "controller.control.position_aware": "asks",
    "controller.control.control_question": "query",
    "controller.control.attn": "word_score",
    "controller.read.mem_proj": "memory_key",
    "controller.read.kb_proj": "place_key",
    "controller.read.concat": "interact",
    "controller.read.concat2": "refine",
    "controller.read.attn": "place_score",
    "controller.write.concat": "write",
    "classifier.question_proj": "restate",
    "classifier.classifier_out.1": "hidden",
    "classifier.classifier_out.4": "answer",
    "gate.gate_linear_0": "gate",
}


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise InputError(
            f"The vocabulary holds {module}.{name}, not only plain containers, so it was not loaded."
        )


def _read_vocabulary(path: Path) -> tuple[list[str], list[str]]:
    content = path.read_bytes()
    try:
        tables = _PlainUnpickler(io.BytesIO(content)).load()
        words, answers = (sorted(tables[name], key=tables[name].get) for name in ("word_dic", "answer_dic"))
        numbers = [
            [tables[name][key] for key in keys]
            for name, keys in (("word_dic", words), ("answer_dic", answers))
        ]
    except InputError:
        raise
    except Exception as error:  # unpickling broken bytes can raise anything
        raise InputError(
            f"{path.name} is cut short, or is not a dic.pkl with word_dic and answer_dic."
        ) from error
    if numbers != [list(range(1, len(words) + 1)), list(range(len(answers)))]:
        raise InputError(f"{path.name} must number its words from 1 and its answers from 0, without gaps.")
    return [PAD, *map(str, words)], list(map(str, answers))


def _read_weights(path: Path) -> dict[str, Tensor]:
    content = path.read_bytes()
    try:
        with warnings.catch_warnings(action="ignore"):
            weights = torch.load(io.BytesIO(content), "cpu", weights_only=True)
    except Exception as error:  # as above
        if found := re.search(r"GLOBAL (\S+)", str(error)):
            raise InputError(
                f"{path.name} holds {found[1]}, not only tensors and plain containers, so it was not loaded."
            ) from error
        raise InputError(f"{path.name} is cut short, or is not a PyTorch weights file.") from error
    if not isinstance(weights, dict) or not all(
        isinstance(k, str) and isinstance(w, Tensor) for k, w in weights.items()
    ):
        raise InputError(f"{path.name} is not a state_dict: it must map names to tensors.")
    renamed = {}
    for key, weight in checkpoint.strip_wrappers(weights).items():
        name = key.removeprefix("actmac.")
        theirs = next((old for old in _NAMES if f"{name}.".startswith(f"{old}.")), None)
        if theirs is None:
            raise InputError(f"{path.name} has {key}, which the paper's configurations of the MAC do not.")
        renamed[_NAMES[theirs] + name.removeprefix(theirs)] = weight.float()
    return renamed


def import_dact(
    weights_path: Path, vocabulary_path: Path, rule: str, name: str, gate_bias: float | None = None
) -> tuple[Card, dict[str, Tensor]]:
    """`gate_bias` is their MEMORY_GATE_BIAS, which is in their configuration and not their weights."""
    weights = _read_weights(weights_path)
    words, answers = _read_vocabulary(vocabulary_path)
    if missing := {"stem.0.weight", "embedding.weight", "answer.weight"} - set(weights):
        raise InputError(f"{weights_path.name} is not a whole MAC: it lacks the weights for {min(missing)}.")
    # Their configuration fixes both sizes, whatever the dictionary holds. Spare words are never looked up,
    # but spare answers share the softmax, so they stay.
    weights["embedding.weight"] = weights["embedding.weight"][: len(words)]
    answers += [f"(unnamed answer {index})" for index in range(len(answers), len(weights["answer.weight"]))]
    width, features, kernel, _ = weights["stem.0.weight"].shape
    if ("gate.weight" in weights) != (rule != "mac"):
        has = (
            "has a gate, so its rule is dact, act or mac-gate"
            if rule == "mac"
            else "has no gate, so its rule is mac"
        )
        raise InputError(f"{weights_path.name} {has}.")
    gate = {"gate.weight": torch.zeros(1, width), "gate.bias": torch.zeros(1)} | weights
    sign = -1 if rule == "dact" else 1  # their h_n is 1 − sigmoid(gate)
    weights["gate.weight"] = sign * gate["gate.weight"]
    weights["gate.bias"] = sign * (
        gate["gate.bias"] + (float(rule == "mac-gate") if gate_bias is None else gate_bias)
    )
    config: dict[str, Any] = {
        "words": len(weights["embedding.weight"]),
        "answers": len(weights["answer.weight"]),
        "features": features,
        "kernel": kernel,
        "width": width,
        "embedding": weights["embedding.weight"].shape[1],
        "max_steps": sum(key.startswith("asks.") for key in weights) // 2,
        "memory_gate": rule == "mac-gate",
    }
    record = {
        "command": f"adaptviz import-dact {weights_path.name} --vocab {vocabulary_path.name} --rule {rule}"
    }
    return Card(
        name=name,
        architecture="paper-mac",
        config=config,
        rule=rule_to_json(RULES[rule]),
        vocabulary=words,
        answers=answers,
        training=[record],
    ), weights
