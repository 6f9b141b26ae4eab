"""A user's questions and pictures, as the examples that `evaluate` needs."""

from collections import defaultdict
from collections.abc import Container, Sequence
from pathlib import Path, PureWindowsPath

from adaptviz.core.examples import DataFiles as DataFiles
from adaptviz.core.examples import Dataset as Dataset
from adaptviz.core.examples import Example as Example
from adaptviz.core.examples import answer_text
from adaptviz.core.inputs import Perception
from adaptviz.core.model import Model
from adaptviz.data.question_records import read_questions
from adaptviz.errors import InputError


def question_dataset(model: Model, files: DataFiles) -> Dataset:
    """For any model: a file of questions and, if it takes pictures, their folder."""
    if files.scenes:
        raise InputError(f"{model.name} cannot read scenes. Give it --images.")
    if files.questions is None:
        raise InputError(f"{model.name} is evaluated on --questions, a file of examples.")
    examples = _in_its_words(model, read_questions(files.questions, model.takes))
    if "picture" in model.takes:
        return picture_dataset(model, examples, files)
    return Dataset(files.questions.name, examples)


def _in_its_words(model: Model, examples: list[Example]) -> list[Example]:
    """Answers as the model spells them. Where none of its answers is a number, a number is a class's index."""
    spelled = {answer_text(answer): answer for answer in model.answers}
    if not any(answer.isdecimal() for answer in spelled):
        spelled |= {str(index): answer for index, answer in enumerate(model.answers)}
    return [e._replace(answer=spelled.get(e.answer or "", e.answer)) for e in examples]


def picture_dataset(model: Model, examples: Sequence[Example], files: DataFiles) -> Dataset:
    """The examples, with their pictures in `files.images` as the model sees them."""
    if files.images is None or files.questions is None:
        raise InputError(f"{model.name} needs --images, the folder of the questions' pictures.")
    if not files.images.is_dir():
        raise InputError(f"{files.images} is not a folder.")
    paths = picture_paths(examples, files.images)

    def look(image: str) -> Perception:
        try:
            return model.see(paths[image])
        except InputError as error:
            raise InputError(f"{paths[image].name}: {error}") from error

    return Dataset(f"{files.questions.name}, from pixels", examples, look)


def picture_paths(examples: Sequence[Example], folder: Path) -> dict[str, Path]:
    """By path, name or stem. The official download has a subfolder for each split, GQA names
    pictures without a suffix, and a .npy file of features may stand in for a picture.
    """
    index = defaultdict(set)
    for path in (path for pattern in ("*", "*/*") for path in folder.glob(pattern) if path.is_file()):
        for key in (path.name, path.stem):
            index[key].add(path)
    paths = {}
    for image in {e.image for e in examples}:
        named = PureWindowsPath(image)  # takes either kind of slash
        found = {folder / image} if (folder / image).is_file() else index[named.name] or index[named.stem]
        if len(found) > 1:
            raise InputError(f"{image} could be any of {', '.join(sorted(map(str, found)))}.")
        if found:
            (paths[image],) = found
    check_present(examples, paths, f"picture in {folder}")
    return paths


def picture_in(folder: Path, image: str) -> Path | None:
    """An evaluated example's picture. Only its name is used, so that an evaluation cannot point outside the folder."""
    name = PureWindowsPath(image).name
    return next((path for path in (folder / name, folder / "images" / name) if path.is_file()), None)


def check_present(examples: Sequence[Example], found: Container[str], what: str) -> None:
    """Refuses examples whose `image` is not among those found, by name."""
    missing = [(number, e.image) for number, e in enumerate(examples, 1) if e.image not in found]
    if missing:
        names = list(dict.fromkeys(image for _, image in missing))
        more = f" and {len(names) - 3} more" if len(names) > 3 else ""
        raise InputError(
            f"No {what} for {', '.join(names[:3])}{more}, needed by {len(missing)} of the questions, first by question {missing[0][0]}."
        )
