"""Readable names for tokens, which tokenizers store as disguised bytes."""

import re
from collections.abc import Sequence
from typing import Any


def _spelled(content: bytes) -> str:
    """The text of these bytes, with those that make no whole character as ⟨E2 80⟩."""
    return re.sub(
        "[\udc80-\udcff]+",
        lambda found: f"⟨{found[0].encode(errors='surrogateescape').hex(' ').upper()}⟩",
        content.decode(errors="surrogateescape"),
    )


def _is_whole(content: bytes) -> bool:
    return content.decode(errors="ignore").encode() == content


class Tokens:
    """Names for a model's `count` classes, which may be more than its tokenizer has."""

    def __init__(self, tokenizer: Any, count: int) -> None:
        from transformers.convert_slow_tokenizer import bytes_to_unicode

        byte_of = {letter: byte for byte, letter in bytes_to_unicode().items()}
        added = {index: str(token) for index, token in tokenizer.added_tokens_decoder.items()}
        pieces = {index: piece for piece, index in tokenizer.get_vocab().items()}
        byte_level = tokenizer.convert_tokens_to_string(["a", "Ġ", "a"]) == "a a"
        self._bytes = []
        for index in range(count):
            piece = pieces.get(index, f"⟨unused {index}⟩")
            if byte_level and index in pieces and index not in added and set(piece) <= byte_of.keys():
                self._bytes.append(bytes(byte_of[letter] for letter in piece))
            elif re.fullmatch("<0x[0-9A-F]{2}>", piece):  # SentencePiece's fallback
                self._bytes.append(bytes.fromhex(piece[3:5]))
            else:
                self._bytes.append(piece.replace("▁", " ").encode())

    def name(self, index: int) -> str:
        """A token on its own, with its leading space."""
        return _spelled(self._bytes[index])

    def in_text(self, ids: Sequence[int]) -> list[str]:
        """The names of a text's tokens. Those that share a character show it, as é⟨1/2⟩ and é⟨2/2⟩."""
        names: list[str] = []
        while len(names) < len(ids):
            parts = [self._bytes[index] for index in ids[len(names) : len(names) + 12]]
            size = next((n for n in range(1, len(parts) + 1) if _is_whole(b"".join(parts[:n]))), 1)
            text = _spelled(b"".join(parts[:size]))
            if size == 1:
                names.append(text)
            else:
                names += [f"{text}⟨1/{size}⟩", *(f"{text.lstrip()}⟨{n}/{size}⟩" for n in range(2, size + 1))]
        return names
