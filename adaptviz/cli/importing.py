"""`adaptviz import-dact`."""

from argparse import Namespace

from adaptviz.core import checkpoint
from adaptviz.tasks.registry import build, offered


def import_dact(args: Namespace) -> None:
    card, weights = offered("import-dact")(
        args.weights, args.vocab, args.rule, args.output.stem, args.gate_bias
    )
    build(card, weights)  # refuses weights that would not load
    checkpoint.save(args.output, card, weights, half=False)
    config = card.config
    print(
        f"Wrote {args.output}: width {config['width']}, {config['max_steps']} steps, {config['words'] - 1} words, {config['answers']} answers."
    )
