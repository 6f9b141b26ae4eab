from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from tiny_classifiers import picture_classifier, pictures, processor, text_classifier, texts, word_pieces
from torch import nn

from adaptviz import InputError
from adaptviz.exits import Blocks
from adaptviz.exits.attention import in_whole_picture
from adaptviz.exits.classifier_adapters import PictureAdapter, TextAdapter


@torch.no_grad()
def walked(adapter, given):
    state, maps = adapter.start(given) | adapter.looking(given), []
    for n in range(1, adapter.steps + 1):
        state, outputs = adapter.block(state, n)
        maps.append(outputs)
    return adapter.finish(state), maps


@pytest.mark.parametrize(
    "family", ["bert", "roberta", "distilbert", "deberta", "deberta-v2", "modernbert", "albert", "gpt2"]
)
def test_a_text_classifier_is_walked_to_its_own_output_with_its_own_attention(family):
    network, tokenizer = text_classifier(family), word_pieces()
    given = ["the films, is not very dull", "good", "bad plot " * 40]
    adapter = TextAdapter(network, tokenizer)
    logits, maps = walked(adapter, given)
    assert adapter.steps == 4 and adapter.most_tokens == (30 if family == "roberta" else 32)
    inputs = tokenizer(
        given, padding=True, truncation=True, max_length=adapter.most_tokens, return_tensors="pt"
    )
    assert torch.equal(logits, network(**inputs).logits)
    if family == "gpt2":  # whose first token sees no other
        assert maps == [{}] * 4
        return
    network.set_attn_implementation("eager")
    for found, own in zip(maps, network(**inputs, output_attentions=True).attentions, strict=True):
        first = own[0, :, 0].mean(0)  # [CLS] the film ##s , is not very dull [SEP]
        words = torch.stack([first[1], first[2:5].sum(), *first[5:9]])
        torch.testing.assert_close(found["word_attention"][0, :6], words / words.sum())
        assert found["word_attention"][1].tolist()[:2] == [1, 0]


@pytest.mark.parametrize("family", ["vit", "deit", "resnet", "convnext"])
def test_a_picture_classifier_is_walked_to_its_own_output(family):
    network, given = picture_classifier(family), pictures(3)
    adapter = PictureAdapter(network, processor())
    logits, maps = walked(adapter, given)
    pixels = processor()(images=given, return_tensors="pt")
    assert adapter.steps == 4 and torch.equal(logits, network(**pixels).logits)
    assert len({step["image_attention"].shape for step in maps}) == 1
    if family in ("vit", "deit"):
        network.set_attn_implementation("eager")
        own = network(**pixels, output_attentions=True).attentions[2][:, :, 0, -16:].mean(1)
        torch.testing.assert_close(maps[2]["image_attention"].flatten(1), own / own.sum(1, keepdim=True))


def test_a_map_lies_on_the_part_of_the_picture_that_the_network_saw():
    def placed(crop):
        adapter = PictureAdapter(picture_classifier(), processor(crop))
        return in_whole_picture(torch.ones(1, 4, 4), (640, 320), adapter.pixels)[0, 0].tolist()

    assert placed(crop=False) == [1] * 4 and placed(crop=True) == [0, 0, 1, 1, 1, 1, 0, 0]


def test_a_network_whose_answer_depends_on_padding_is_refused():
    with pytest.raises(InputError, match="depends on its padding"):
        TextAdapter(text_classifier("fnet"), word_pieces())


class Net(nn.Module):
    """Its blocks change the width, and something happens between them."""

    def __init__(self, between):
        super().__init__()
        self.first, self.second, self.third = nn.Linear(4, 6), nn.Linear(6, 6), nn.Linear(6, 5)
        self.unused, self.drop, self.head, self.between = (
            nn.Linear(1, 1),
            nn.Dropout(),
            nn.Linear(5, 3),
            between,
        )

    def forward(self, x):
        early = self.first(x)
        return self.head(self.drop(self.third(self.between(self.second(early.tanh()), early))))


NAMES = ["first", "second", "third"]


@pytest.mark.parametrize("between", [lambda x, _: x.relu(), lambda x, _: x.relu_()], ids=["new", "in place"])
def test_what_happens_between_blocks_is_kept_and_the_original_is_untouched(between):
    torch.manual_seed(0)
    network, x = Net(between), torch.randn(5, 4)
    blocks, state = Blocks(network, x[:2], NAMES), None
    for n in (1, 2, 3):
        state = blocks.advance(x, state, n)
    assert network.training and network.first.weight.requires_grad and "_call_impl" not in vars(network.first)
    assert blocks.resumes and torch.equal(blocks.finish(x, state), network.eval()(x))


def test_a_connection_that_skips_a_block_is_noticed():
    assert not Blocks(Net(lambda x, early: x + early), torch.randn(2, 4), NAMES).resumes


@pytest.mark.parametrize(
    ("named", "cause"),
    [
        (None, "no row of blocks.*blocks="),
        (["first", "fourth"], "no attribute `fourth`"),
        (["first", "unused"], "never calls its block unused"),
        ([nn.Linear(4, 6), nn.Linear(6, 6)], "must be modules of this Net"),
    ],
)
def test_blocks_that_cannot_be_walked_are_refused(named, cause):
    with pytest.raises(InputError, match=cause):
        Blocks(Net(lambda x, _: x), torch.randn(2, 4), named)


def test_threads_walk_one_network_at_once():
    adapter, batches = TextAdapter(text_classifier(), word_pieces()), [texts(3, seed) for seed in range(12)]
    alone = [walked(adapter, given) for given in batches]
    with ThreadPoolExecutor(4) as pool:
        torch.testing.assert_close(list(pool.map(lambda given: walked(adapter, given), batches)), alone)
