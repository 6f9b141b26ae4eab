"""A tiny MAC in the files that the DACT authors' code saves, and the paper's equations on those weights.

Nothing here comes from adaptviz, so the importer and the network can be checked against it.
"""

import pickle

import numpy as np
import torch
import torch.nn.functional as F

WORDS = ["Is", "there", "a", "cube", "?", ";", "red"]
WIDTH, CHANNELS, STEPS = 8, 5, 4
_LINEAR = {  # inputs, in widths, and outputs
    "controller.control.shared_control_proj": (1, WIDTH),
    **{f"controller.control.position_aware.{n}": (1, WIDTH) for n in range(STEPS)},
    "controller.control.control_question": (2, WIDTH),
    "controller.control.attn": (1, 1),
    "controller.read.mem_proj": (1, WIDTH),
    "controller.read.kb_proj": (1, WIDTH),
    "controller.read.concat": (2, WIDTH),
    "controller.read.concat2": (1, WIDTH),
    "controller.read.attn": (1, 1),
    "controller.write.concat": (2, WIDTH),
    "classifier.question_proj": (1, WIDTH),
    "classifier.classifier_out.1": (2, WIDTH),
    "classifier.classifier_out.4": (1, 3),
    "gate.gate_linear_0": (1, 1),
}


def _lstm():
    return torch.nn.LSTM(6, WIDTH // 2, bidirectional=True)


def write_files(folder):
    """Writes dact.model, dic.pkl and features.npy, and returns the weights."""
    layers = {"conv.1": (WIDTH, CHANNELS, 3, 3), "conv.4": (WIDTH, WIDTH, 3, 3)}
    layers |= {f"actmac.{name}": (outputs, inputs * WIDTH) for name, (inputs, outputs) in _LINEAR.items()}
    shapes = {"embed.weight": (len(WORDS) + 1, 6), "actmac.controller.mem_0": (1, WIDTH)}
    shapes |= {f"lstm.{name}": weight.shape for name, weight in _lstm().state_dict().items()}
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    generator = torch.Generator().manual_seed(0)
    weights = {name: 0.3 * torch.randn(shape, generator=generator) for name, shape in shapes.items()}
    torch.save(weights, folder / "dact.model")
    tables = {"word_dic": {w: i for i, w in enumerate(WORDS, 1)}, "answer_dic": {"yes": 0, "no": 1, "2": 2}}
    (folder / "dic.pkl").write_bytes(pickle.dumps(tables))
    np.save(folder / "features.npy", np.random.default_rng(0).random((CHANNELS, 14, 14), np.float32))
    return weights


@torch.no_grad()
def equations(weights, ids, features):
    """For one question: each step's logits, gate logit, word attention and image attention."""

    def layer(name, *inputs):
        return F.linear(
            torch.cat(inputs, -1), weights[f"actmac.{name}.weight"], weights[f"actmac.{name}.bias"]
        )

    for name in ("conv.1", "conv.4"):
        features = F.elu(F.conv2d(features, weights[f"{name}.weight"], weights[f"{name}.bias"], padding=1))
    places, lstm = features.flatten(1).T, _lstm()
    lstm.load_state_dict(
        {key.removeprefix("lstm."): w for key, w in weights.items() if key.startswith("lstm.")}
    )
    words, (ends, _) = lstm(weights["embed.weight"][ids])
    question = control = ends.flatten()
    memory, steps = weights["actmac.controller.mem_0"][0], []
    for n in range(STEPS):
        shared = layer("controller.control.shared_control_proj", question).tanh()
        asked = layer(f"controller.control.position_aware.{n}", shared)
        query = layer("controller.control.control_question", control, asked)
        on_words = layer("controller.control.attn", query * words)[:, 0].softmax(0)
        control = on_words @ words
        keys = layer("controller.read.kb_proj", places)
        mixed = F.elu(layer("controller.read.concat", layer("controller.read.mem_proj", memory) * keys, keys))
        mixed = F.elu(layer("controller.read.concat2", mixed) * control)
        on_places = layer("controller.read.attn", mixed)[:, 0].softmax(0)
        memory = layer("controller.write.concat", on_places @ places, memory)
        hidden = F.elu(
            layer("classifier.classifier_out.1", memory, layer("classifier.question_proj", question))
        )
        logits, gate = layer("classifier.classifier_out.4", hidden), layer("gate.gate_linear_0", control)[0]
        steps.append((logits, gate, on_words, on_places))
    return [torch.stack(values) for values in zip(*steps, strict=True)]
