import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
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


def test_the_last_layers_exit_is_the_language_models_own_output():
    from transformers import GPT2Config, GPT2LMHeadModel

    class Letters:
        def __call__(self, text, **_):
            return SimpleNamespace(input_ids=torch.tensor([[ord(c) - 97 for c in text]]))

        def __len__(self):
            return 26

        def decode(self, ids):
            return chr(97 + ids[0])

    network = GPT2LMHeadModel(
        GPT2Config(
            vocab_size=26,
            n_embd=16,
            n_layer=3,
            n_head=2,
            bos_token_id=0,
            eos_token_id=0,
            attn_implementation="eager",
        )
    ).eval()
    trace = example("language_model").layer_trace(network, Letters(), "abc")
    assert (trace.words, trace.word_attention.shape) == (["a", "b", "c"], (3, 3))
    torch.testing.assert_close(trace.logits[-1], network(torch.tensor([[0, 1, 2]])).logits[0, -1])
