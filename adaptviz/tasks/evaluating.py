"""`adaptviz.evaluate`: from a user's files to a model's results on them."""

from pathlib import Path

from adaptviz.analysis.evaluate import evaluate_dataset
from adaptviz.core.capabilities import ReadsData
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.examples import DataFiles
from adaptviz.core.model import Model
from adaptviz.core.wrap import require_model
from adaptviz.data.question_files import question_dataset

PathLike = str | Path


def evaluate(
    model: Model,
    questions: PathLike | None = None,
    *,
    scenes: PathLike | None = None,
    images: PathLike | None = None,
    mnist: PathLike | None = None,
    degrees: float = 0.0,
    replayable: bool = True,
    progress: bool = False,
) -> Evaluation:
    """Evaluate on a file of `questions`, with the `images` or `scenes` that they are about; or on an
    `mnist` folder, turned by `degrees`.

    `replayable` runs all N steps, so that other rules can be replayed. Without it each example
    really stops, which is faster and gives the same answers and steps.
    """
    require_model(model)
    paths = {"questions": questions, "scenes": scenes, "images": images, "data": mnist}
    files = DataFiles(**{name: Path(path) for name, path in paths.items() if path}, degrees=degrees)
    dataset = model.dataset(files) if isinstance(model, ReadsData) else question_dataset(model, files)
    return evaluate_dataset(model, dataset, replayable=replayable, progress=progress)
