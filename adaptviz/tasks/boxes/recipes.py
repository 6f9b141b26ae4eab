"""How to train each model over boxes."""

from adaptviz.halting import ACT, DACT
from adaptviz.tasks.boxes.questions import PHOTOS
from adaptviz.training.reasoner import Stage, reasoner_recipe
from adaptviz.training.recipe import Recipe


def _zoo() -> dict[str, Recipe]:
    tune = Stage(domain=PHOTOS, parent="photo-mac", steps=4, updates=200, rate=3e-4)
    dact = {"photo-dact-0.05": 0.05, "photo-dact": 0.01, "photo-dact-0.005": 0.005, "photo-dact-0.001": 0.001}
    act = {"photo-act-0.05": 0.05, "photo-act": 0.01, "photo-act-0.001": 0.001, "photo-act-0": 0.0}
    return {
        "photo-base": reasoner_recipe(tune, parent=None, updates=5000, rate=2e-3, hints=True, recalls=False),
        "photo-mac": reasoner_recipe(
            tune, parent="photo-base", updates=2500, rate=1.5e-3, hints=True, every_step=True
        ),
        **{name: reasoner_recipe(tune, rule=DACT(cost=cost)) for name, cost in dact.items()},
        **{name: reasoner_recipe(tune, rule=ACT(cost=cost)) for name, cost in act.items()},
        **{f"photo-gated-{n}": reasoner_recipe(tune, steps=n, memory_gate=True) for n in range(2, 7)},
    }


RECIPES = _zoo()
ZOOS = {"photo-zoo": list(RECIPES)}
