"""Every task. This loads without PyTorch, so that the app's frame and `--help` need not wait for it."""

from adaptviz.core.task import Task
from adaptviz.tasks import boxes, classifier, clevr, digits, language, paper_mac, parity, photos, sudoku


def _shipped() -> list[Task]:
    return [
        clevr.TASK,
        photos.BLIP_TASK,
        photos.SMOLVLM_TASK,
        boxes.TASK,
        digits.TASK,
        paper_mac.TASK,
        sudoku.TASK,
        language.TASK,
        classifier.TASK,
        parity.TASK,
    ]


TASKS: list[Task] = _shipped()


def register(task: Task) -> None:
    """Add a task of your own, in place of any that has its `kind`. Its checkpoints then open with `load`."""
    TASKS[:] = [*(other for other in TASKS if other.kind != task.kind), task]
