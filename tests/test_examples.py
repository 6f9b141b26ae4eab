import runpy
from pathlib import Path
from types import SimpleNamespace

from conftest import write_mnist

from adaptviz import Evaluation
from adaptviz.data.mnist import read_mnist


def example(name):
    return SimpleNamespace(**runpy.run_path(Path(__file__).parents[1] / "examples" / f"{name}.py"))


def test_parity_of_a_whole_vector_is_learned_under_every_rule():
    parity = example("parity")
    vectors, labels, bits = parity.batch(200)
    assert vectors.abs().sum(1).equal(bits.float()) and labels.equal((vectors == 1).sum(1) % 2)
    results = {name: parity.measure(model, 3) for name, model in parity.models(0, size=3, updates=180)}
    assert len(results) == 4 and all(accuracy > 0.95 for accuracy, _ in results.values())


def test_dact_over_resnet_blocks(tmp_path):
    resnet, digits = example("resnet_blocks"), read_mnist(write_mnist(tmp_path), "train")
    result = Evaluation.from_traces(resnet.traces(resnet.train(*digits, updates=120), *digits))
    assert result.accuracy == 1 and result.mean_steps < 4 and len(result.families()) == 10
