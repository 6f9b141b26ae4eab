"""A user's texts as examples for a language model."""

from collections.abc import Callable, Iterator

from adaptviz import InputError
from adaptviz.data import DataFiles, Dataset, read_texts


def text_dataset(files: DataFiles, fits: Callable[[str], bool]) -> Dataset:
    """Each line or record is an example. Its labels are its own tokens, so a column of labels is left out."""
    source = files.questions or files.data
    if source is None:
        raise InputError("A language model is evaluated on --data, a text file with one example a line.")
    if not (texts := read_texts(source)):
        raise InputError(
            f"{source} has no text. Give a .txt file with one example a line, or a folder of them."
        )
    examples = [
        text._replace(question=piece, answer=None, references=())
        for text in texts
        for piece in _pieces(text.question, fits)
    ]
    cut = ["Texts that are too long for the model were cut into several examples."]
    return Dataset(source.name, examples, warnings=cut if len(examples) > len(texts) else [])


def _pieces(text: str, fits: Callable[[str], bool]) -> Iterator[str]:
    """The text, halved at a space until each part fits."""
    if len(text) <= 1 or fits(text):
        yield text
        return
    middle = len(text) // 2
    space = text.rfind(" ", middle // 2 + 1, middle + 1)
    cut = middle if space < 0 else space
    yield from _pieces(text[:cut], fits)
    yield from _pieces(text[cut:], fits)
