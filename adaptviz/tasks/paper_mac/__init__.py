"""The DACT paper's full-size MAC over a grid of features: its recipes, and its authors' checkpoints."""

from adaptviz.tasks.task import Task

TASK = Task(
    package=__name__,
    kind="grid",
    title="a picture or a .npy file of features",
    builds={"paper-mac": "model:PaperModel"},
    recipes="recipes",
    offers={"import-dact": "importer:import_dact"},
)
