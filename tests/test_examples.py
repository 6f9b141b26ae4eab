import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
from conftest import write_mnist

from adaptviz import Evaluation
from adaptviz.data.mnist import read_mnist


def example(name):
    return SimpleNamespace(**runpy.run_path(Path(__file__).parents[1] / "examples" / f"{name}.py"))


@pytest.mark.parametrize("index", range(3))
def test_parity_takes_more_steps_for_more_bits(index):
    parity = example("parity")
    accuracy, steps = parity.measure(parity.train(parity.RULES[index]))
    assert accuracy > 0.95 and steps[-1] > steps[0] + 2


def test_dact_over_resnet_blocks(tmp_path):
    resnet, digits = example("resnet_blocks"), read_mnist(write_mnist(tmp_path), "train")
    result = Evaluation.from_traces(resnet.traces(resnet.train(*digits, updates=120), *digits))
    assert result.accuracy == 1 and result.mean_steps < 4 and len(result.families()) == 10
