"""Our MAC beside the DACT authors', on the same weights and inputs, at width 512.

    python benchmarks/paper_mac.py CLONE_OF_ceyzaguirre4/DACT-MAC

Their configuration needs `pip install yacs`. The weights are random, with the gate scaled so
that examples stop at different steps. Questions have one length, as their code masks no padding.
"""

import importlib
import pickle
import sys
import tempfile
from pathlib import Path

import torch
from speed import in_turn

from adaptviz.halting.loop import run_until_halt
from adaptviz.tasks.paper_mac.importer import import_dact
from adaptviz.tasks.registry import build

LENGTH = 18


def their_network(clone: str) -> torch.nn.Module:
    sys.path.insert(0, clone)
    config = importlib.import_module("config.clevr_defaults")._C.clone()
    config.merge_from_file(str(Path(clone) / "configs/CLEVR/DACT/ours_001.yaml"))
    torch.manual_seed(0)
    network = importlib.import_module("model").MACNetwork(config).eval()
    network.embed.weight.mul_(30)
    network.actmac.gate[-1].weight.mul_(14)
    network.actmac.gate[-1].bias.fill_(1.5)
    network.actmac.classifier.classifier_out[4].weight.mul_(10)
    return network


@torch.no_grad()
def main(clone: str) -> None:
    theirs = their_network(clone)
    features, words = torch.randn(64, 1024, 14, 14).relu(), torch.randint(1, 90, (64, LENGTH))
    with tempfile.TemporaryDirectory() as folder:
        weights, vocabulary = Path(folder) / "weights", Path(folder) / "dic.pkl"
        torch.save(theirs.state_dict(), weights)
        vocabulary.write_bytes(
            pickle.dumps(
                {
                    "word_dic": {f"w{i}": i for i in range(1, 90)},
                    "answer_dic": {f"a{i}": i for i in range(28)},
                }
            )
        )
        ours = build(*import_dact(weights, vocabulary, "dact", "imported"))

    for size, count in ((1, 12), (64, 64)):
        batches = list(zip(features[:count].split(size), words[:count].split(size), strict=True))

        def run_theirs(batches: list = batches) -> list:
            return [theirs(x, w, [LENGTH] * len(w))[::2] for x, w in batches]

        def run_ours(batches: list = batches) -> list:
            return [
                run_until_halt(ours.network, ours.network.start(w, x), ours.rule)[::-1] for x, w in batches
            ]

        (a, a_steps), (b, b_steps) = (
            map(torch.cat, zip(*run(), strict=True)) for run in (run_theirs, run_ours)
        )
        # They count one step past the last for an example that never stops early.
        assert a.argmax(1).equal(b.argmax(1)) and a_steps[:, 0].clamp(max=12).long().equal(b_steps)
        slow, fast = (took / len(batches) for took in in_turn(run_theirs, run_ours, 3))
        spread = f"{b_steps.min()} to {b_steps.max()} steps, mean {b_steps.float().mean():.1f}"
        print(
            f"Batch {size} ({spread}): theirs {1000 * slow:.0f} ms, ours {1000 * fast:.0f} ms, {slow / fast:.2f} times; the same answers and steps"
        )


if __name__ == "__main__":
    main(sys.argv[1])
