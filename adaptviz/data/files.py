"""Files and folders of questions, texts and pictures, as data sets for a model."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from adaptviz.core import labels
from adaptviz.core.inputs import Perception
from adaptviz.core.model import Model
from adaptviz.core.scoring import normal_answer
from adaptviz.data.examples import DataFiles, Dataset, Example, answer_text
from adaptviz.data.records import RECORDS, read_questions
from adaptviz.data.text_files import open_text
from adaptviz.errors import InputError

PICTURES = ".png .jpg .jpeg .jfif .webp .bmp .tif .tiff .gif .heic .heif .avif .ppm .pgm"


class Spelling:
    """Puts labels into a model's own words."""

    def __init__(self, model: Model) -> None:
        self.answers, self.free = model.answers, model.own_names
        self._exact = set(self.answers)
        self._spelled = {answer_text(answer): answer for answer in self.answers}
        if not any(answer.isdecimal() for answer in self._spelled):  # then a number is a class's index
            self._spelled |= {str(index): answer for index, answer in enumerate(self.answers)}
        self._plain: dict[str, list[str]] | None = None

    def spelled(self, example: Example) -> Example:
        """An example of a file, whose labels are text."""
        return example if example.answer is None else example._replace(answer=self._name(example.answer))

    def _name(self, text: str) -> str:
        if text in self._exact or self.free:
            return text
        if known := self._spelled.get(answer_text(text)):
            return known
        if text in ("yes", "no") and len(self.answers) in (0, 2):  # true and false, for two classes
            return self._numbered(int(text == "yes"))
        if self._plain is None:
            self._plain = defaultdict(list)
            for answer in self.answers:
                self._plain[normal_answer(answer)].append(answer)
        alike = self._plain.get(normal_answer(text), [])
        return alike[0] if len(alike) == 1 else text

    def labelled(self, example: Example, label: Any) -> Example:
        """With a label as Python has it: a name, a class number, a boolean, or a list of those."""
        label = labels.plain(label)
        if isinstance(label, list | tuple) and len(label) > 1:
            texts = [each for each in label if isinstance(each, str)]
            commonest = self._name(Counter(texts).most_common(1)[0][0]) if texts else None
            return example._replace(answer=commonest, references=tuple(label))
        label = labels.read_label(label, len(self.answers))
        if isinstance(label, bool):
            label = answer_text(label)
        answer = self._numbered(label) if isinstance(label, int) else label and self._name(label)
        return example._replace(answer=answer, references=())

    def _numbered(self, number: int) -> str:
        if 0 <= number < len(self.answers):
            return self.answers[number]
        if str(number) in self._exact:
            raise InputError(
                f"The label {number} is no class number, counted from 0. Give labels as text to mean the names."
            )
        return str(number)

    def numbered(self, column: Any) -> Any:
        """Whole numbers that can only be names, as the digits 1 to 9 of nine classes are, as text."""
        if not any(answer.isdecimal() for answer in self.answers) or getattr(column, "ndim", 1) > 1:
            return column
        values = [labels.plain(value) for value in labels.plain(column)]
        if all(type(v) is int and str(v) in self._exact for v in values) and max(values, default=0) >= len(
            self.answers
        ):
            return list(map(str, values))
        return column


def question_dataset(model: Model, files: DataFiles) -> Dataset:
    """For any model: a file of questions and, if it takes pictures, their folder."""
    if files.scenes:
        raise InputError(f"{model.name} cannot read scenes. Give it --images.")
    if files.questions is None:
        raise InputError(f"{model.name} is evaluated on --data or --questions, a file of examples.")
    examples = read_questions(files.questions, model.takes)
    if "picture" in model.takes:
        return picture_dataset(model, examples, files)
    return Dataset(files.questions.name, list(map(Spelling(model).spelled, examples)))


def located(files: DataFiles, path: Path) -> DataFiles:
    """For a model of pictures and questions: a file of questions, or a folder with one, and pictures near it."""
    if path.is_dir():
        found = [file for suffix in RECORDS if (file := path / f"questions{suffix}").is_file()]
        if not found:
            return files
        path = found[0]
    if not (files.images or files.scenes):
        near, scenes = path.parent / "images", path.parent / "scenes.json"
        if scenes.is_file() and not near.is_dir():
            return replace(files, questions=path, scenes=scenes)
        files = replace(files, images=path.parent)
    return replace(files, questions=path)


def read_texts(path: Path) -> list[Example]:
    """A file's texts: its lines, or the text column of its records. In a folder, each file is a family."""
    if path.is_dir():
        files = [file for file in _visible(path, "*") if file.suffix.lower() in (".txt", *RECORDS)]
        return [e._replace(family=e.family or file.stem) for file in files for e in read_texts(file)]
    if path.suffix.lower() not in RECORDS:
        with open_text(path) as file:
            lines = [(number, line.rstrip()) for number, line in enumerate(file, 1) if line.strip()]
        if not lines or not all(re.fullmatch(r'\{\s*".*\}', line) for _, line in lines):
            return [Example(line, f"{path.name}:{number}") for number, line in lines]
    return read_questions(path, ["question"])


def text_dataset(model: Model, path: Path) -> Dataset:
    if not (examples := read_texts(path)):
        raise InputError(f"There are no examples in {path.name}: it has no text.")
    return Dataset(path.name, list(map(Spelling(model).spelled, examples)))


def _visible(folder: Path, pattern: str) -> list[Path]:
    """Without what systems leave behind, such as ._cat.jpg and .ipynb_checkpoints."""
    return sorted(
        path
        for path in folder.glob(pattern)
        if not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
        and path.is_file()
    )


def pictures_under(folder: Path) -> list[Path]:
    """Those at its top, and then those of each subfolder, which may be a link."""
    found = [*_visible(folder, "*"), *_visible(folder, "*/**/*")]
    return [path for path in found if path.suffix.lower() in PICTURES.split()]


def folder_dataset(model: Model, folder: Path, pictures: Sequence[Path]) -> Dataset:
    """A picture's subfolder is its family."""
    if not pictures:
        raise InputError(f"There are no examples in {folder}: it has no pictures.")
    names = [path.relative_to(folder) for path in pictures]
    examples = [Example("", n.as_posix(), family=n.parts[0] if len(n.parts) > 1 else None) for n in names]
    return _looking(model, folder.resolve().name, examples, {n.as_posix(): folder / n for n in names})


def picture_dataset(model: Model, examples: Sequence[Example], files: DataFiles) -> Dataset:
    """The examples, with their pictures in `files.images` as the model sees them."""
    if files.images is None or files.questions is None:
        raise InputError(f"{model.name} needs --images, the folder of the questions' pictures.")
    examples = list(map(Spelling(model).spelled, examples))
    return named_pictures(model, f"{files.questions.name}, from pixels", examples, files.images)


def named_pictures(model: Model, name: str, examples: Sequence[Example], folder: Path | None) -> Dataset:
    """Examples whose `image` is in this folder or, with none, is a path."""
    if folder is None:
        paths = {e.image: Path(e.image) for e in examples if Path(e.image).is_file()}
        check_present(examples, paths, "picture")
        return _looking(model, name, examples, paths)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    paths = picture_paths(examples, folder)
    # An id is replaced by its file's name, under which the picture can be found again.
    ids = {image: path.name for image, path in paths.items() if image.isdecimal() and path.stem != image}
    examples = [e._replace(image=ids[e.image]) if e.image in ids else e for e in examples]
    return _looking(model, name, examples, {ids.get(image, image): path for image, path in paths.items()})


def _looking(model: Model, name: str, examples: Sequence[Example], paths: dict[str, Path]) -> Dataset:
    def look(image: str) -> Perception:
        try:
            return model.see(paths[image])
        except InputError as error:
            raise InputError(f"{paths[image].name}: {error}") from error

    return Dataset(name, examples, look)


def picture_paths(examples: Sequence[Example], folder: Path) -> dict[str, Path]:
    """By path, name, stem or number. CLEVR's download has a subfolder for each split, GQA names pictures
    without a suffix, COCO by the number that ends their names, and a .npy file may stand in for a picture.
    """
    index: dict[str | int, set[Path]] = defaultdict(set)
    for path in (path for pattern in ("*", "*/*") for path in folder.glob(pattern) if path.is_file()):
        index[path.name].add(path)
        if path.suffix.lower() in (*RECORDS, ".txt", ".xml") or path.name.startswith("."):
            continue  # a note on the picture of that name
        index[path.stem].add(path)
        if number := re.search(r"(?:^|[_-])(\d+)$", path.stem):
            index[int(number[1])].add(path)
    paths = {}
    for image in {e.image for e in examples}:
        named = PureWindowsPath(image)  # takes either kind of slash
        direct = [path for path in (folder / image, folder / named.as_posix()) if path.is_file()]
        found = set(direct[:1]) or index[named.name] or index[named.stem]
        found = found or index[int(image) if image.isdecimal() else ""]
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
        one = "question" if examples[0].question else "example"
        raise InputError(
            f"No {what} for {', '.join(names[:3])}{more}, needed by {len(missing)} of the {one}s, first by {one} {missing[0][0]}."
        )
