"""A trace's arguments as a JSON header and named tensors, and back. docs/formats.md has the format."""

import io
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor

from adaptviz.core import remarks
from adaptviz.core.leading import Leading
from adaptviz.core.pictures import Picture, read_picture
from adaptviz.core.trace_inputs import SeenObject
from adaptviz.halting import Fixed, StoredRule, rule_from_json, rule_to_json

Arguments = dict[str, Any]
HEAVY = ("picture", "objects", "removed", "word_attention", "image_attention", "matches")


def to_parts(arguments: Arguments) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The header and the tensors of `Trace`'s arguments."""
    header = {name: value for name, value in arguments.items() if value is not None}
    tensors = {name: header.pop(name) for name, value in arguments.items() if isinstance(value, Tensor)}
    header["rule"] = rule_to_json(header["rule"])
    header |= {name: remarks.to_json(header[name]) for name in ("warnings", "notes")}
    for name in header.keys() & {"objects", "removed"}:
        header[name] = [asdict(thing) for thing in header[name]]
    signals, recordings = header["signals"], header["recordings"]
    header["signals"], header["recordings"] = list(signals), list(recordings)
    tensors |= _prefixed("signal", signals)
    for number, curves in enumerate(recordings.values()):
        tensors |= _prefixed(f"recording {number}", curves)
    if vocabulary := header.pop("vocabulary", None):
        header["vocabulary_size"] = vocabulary.size
        tensors |= _prefixed("vocabulary", vocabulary.tensors())
    if picture := header.pop("picture", None):
        picture.image.save(png := io.BytesIO(), "PNG", compress_level=3)
        header["picture_size"] = picture.size
        tensors["picture"] = torch.frombuffer(bytearray(png.getvalue()), dtype=torch.uint8)
    return header, tensors


def from_parts(header: dict[str, Any], tensors: dict[str, Tensor]) -> Arguments:
    """`Trace`'s arguments, from a header of any version and its tensors."""
    arguments = header | {name: tensor for name, tensor in tensors.items() if "/" not in name}
    for name in header.keys() & {"objects", "removed"}:
        arguments[name] = [SeenObject(**thing) for thing in header[name]]
    arguments |= {name: remarks.from_json(header.get(name, ())) for name in ("warnings", "notes")}
    arguments["signals"] = {name: tensors[f"signal/{name}"] for name in header.get("signals", ())}
    arguments["recordings"] = {
        name: _under(f"recording {number}", tensors)
        for number, name in enumerate(header.get("recordings", ()))
    }
    if size := arguments.pop("vocabulary_size", None):
        arguments["vocabulary"] = Leading(int(size), **_under("vocabulary", tensors))
    if "picture" in tensors:
        width, height = arguments.pop("picture_size")
        image = read_picture(tensors["picture"].numpy().tobytes()).image
        arguments["picture"] = Picture(image, (int(width), int(height)))
    arguments["rule"] = rule = rule_from_json(header["rule"])
    if isinstance(rule, StoredRule) and "recordings" not in header:  # version 1 kept no stop
        doubt = f"This trace was saved under the rule {rule.label}, which is not defined here. All its steps are shown."
        arguments |= {"rule": Fixed(), "warnings": [*header.get("warnings", ()), doubt]}
    return arguments


def _prefixed(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name.partition("/")[2]: tensor for name, tensor in tensors.items() if name.startswith(f"{prefix}/")
    }
