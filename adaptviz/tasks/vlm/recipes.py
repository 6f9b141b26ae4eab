"""The models that `adaptviz train` can make on a vision-language model."""

from functools import partial

from adaptviz.halting import ACT, DACT, PonderNet, Rule
from adaptviz.tasks.vlm.shared_heads import FULL
from adaptviz.tasks.vlm.train import choose_confidence, train_gates, train_heads
from adaptviz.training.recipe import Recipe

# The plain names have the cheapest settings tried that stay within a point of full depth on the held-out photos.
_RULES: dict[str, Rule] = {
    "vlm-dact": DACT(cost=0.03),
    "vlm-act": ACT(cost=0.1),
    "vlm-pondernet": PonderNet(prior=0.2, beta=0.03),
    **{f"vlm-dact-{cost:g}": DACT(cost=cost) for cost in (0.0, 0.15, 0.5)},
    **{f"vlm-act-{cost:g}": ACT(cost=cost) for cost in (0.0, 0.03, 0.5)},
    **{f"vlm-pondernet-{prior:g}": PonderNet(prior=prior, beta=0.03) for prior in (0.1, 0.5)},
}
RECIPES = {
    FULL: Recipe(train_heads),
    "vlm-confidence": Recipe(choose_confidence, FULL),
    **{
        name: Recipe(partial(train_gates, rule), FULL, takes_cost=rule.ponder_cost is not None)
        for name, rule in _RULES.items()
    },
}
ZOOS = {"vlm-zoo": list(RECIPES)}
