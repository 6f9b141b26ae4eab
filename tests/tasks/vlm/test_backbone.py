"""Our layer-by-layer run against Transformers' own."""

import pytest
import torch

from adaptviz.core.pictures import read_picture
from adaptviz.halting.loop import record
from adaptviz.tasks.vlm import tracing
from adaptviz.tasks.vlm.backbone import step_count
from adaptviz.tasks.vlm.finishing import MOST_TOKENS, Begun, answer_text
from adaptviz.tasks.vlm.vocabulary import merge_forms

QUESTIONS = ["Is it red?", "What is the vehicle on the left called?", "why"]


def whole_prompt(model, photo, question):
    backbone = model.backbone
    picture = [backbone.network.config.image_token_id] * backbone.grid**2
    ids = backbone.before + picture + backbone.after + model.read(question).ids + backbone.suffix
    return {
        "input_ids": torch.tensor([ids]),
        "pixel_values": backbone.pixels(read_picture(photo).image)[None],
    }


def test_a_padded_batch_behind_one_picture_gives_transformers_logits(tiny, photo):
    seen = tiny.see(photo)
    ours = tiny.backbone.token_logits(tiny.run([(seen, tiny.read(q)) for q in QUESTIONS])["state"][:, -1])
    for row, question in enumerate(QUESTIONS):
        theirs = tiny.backbone.network(**whole_prompt(tiny, photo, question)).logits[0, -1]
        torch.testing.assert_close(ours[row], theirs, atol=2e-3, rtol=1e-3)


def test_finishing_a_batch_says_what_generate_says(tiny, photo):
    seen, backbone, wordings = tiny.see(photo), tiny.backbone, [tiny.read(q) for q in QUESTIONS]
    outputs = tiny.run([(seen, words) for words in wordings])
    answers = tracing.answers_to(tiny, seen, wordings, outputs)
    tokens = backbone.token_logits(outputs["state"][:, -1]).argmax(-1).tolist()
    begun = [Begun(row, backbone.vocabulary.class_of(token)) for row, token in enumerate(tokens)]
    answers.prepare([], also=begun)
    for each in begun:
        prompt, ours = whole_prompt(tiny, photo, QUESTIONS[each.row]), answers.continued(each)
        said = backbone.network.generate(
            **prompt, max_new_tokens=MOST_TOKENS + 1, do_sample=False, eos_token_id=None
        )
        theirs = said[0, prompt["input_ids"].shape[1] :]
        if ours.text.endswith(" …"):
            assert answer_text(backbone.tokenizer.decode(theirs)).startswith(ours.text[:-2])
        else:
            assert answer_text(backbone.tokenizer.decode(theirs[: ours.passes])) == ours.text


def test_single_steps_give_what_a_whole_run_gives(tiny, photo):
    seen, words = tiny.see(photo), tiny.read(QUESTIONS[0])
    stepwise, whole = record(tiny, tiny.start([seen], [words])), tiny.run([(seen, words)])
    torch.testing.assert_close(stepwise, whole, atol=1e-3, rtol=1e-3)


def test_both_forms_of_a_word_are_one_class_and_no_token_is_lost(tiny):
    vocabulary, tokenizer = tiny.backbone.vocabulary, tiny.backbone.tokenizer
    assert vocabulary.first_class("Yes") == vocabulary.first_class("yes") != vocabulary.first_class("no")
    assert vocabulary.forms[vocabulary.forms >= 0].sort().values.tolist() == list(range(len(tokenizer)))
    tokens = torch.randn(len(tokenizer), generator=torch.Generator().manual_seed(0))
    chances = merge_forms(tokens, vocabulary.forms).softmax(0)
    both = tokens.softmax(0)[[tokenizer.encode(" yes")[0], tokenizer.encode(" Yes")[0]]].sum()
    assert chances[vocabulary.first_class("yes")] == pytest.approx(both)


def test_layers_are_split_evenly():
    assert [step_count(depth) for depth in (30, 32, 24, 4)] == [10, 8, 8, 4]
