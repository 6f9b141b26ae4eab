"""Our layer-by-layer runs against Transformers' own."""

import copy

import pytest
import torch
import torch.nn.functional as F

import adaptviz
from adaptviz import checkpoint
from adaptviz.exits import record_features
from adaptviz.tasks.photos import smolvlm as smol
from adaptviz.tasks.photos.answers import LONGEST, text_of, unpacked

QUESTIONS = ["Is it red?", "What is the vehicle on the left called?", "Color?"]


def walked(model, photo):
    """A padded batch of `QUESTIONS` after the last block."""
    wordings = [model.read(question) for question in QUESTIONS]
    return record_features(model.adapter, model.start([model.see(photo)] * 3, wordings))[1]


def test_blip_writes_what_generate_does_with_the_whole_answers_probability(blip, photo):
    from transformers import BlipImageProcessorPil

    backbone, state = blip.backbone, walked(blip, photo)
    processor = BlipImageProcessorPil(size={"height": 32, "width": 32})
    pixels = processor(adaptviz.read_picture(photo).image, return_tensors="pt")
    for question, ours in zip(
        QUESTIONS, backbone.decode(state["hidden"], state["real"]).answers, strict=True
    ):
        ids = backbone.tokenizer(question, return_tensors="pt")["input_ids"]
        theirs = backbone.network.generate(
            ids,
            **pixels,
            min_new_tokens=1,
            max_new_tokens=LONGEST,
            return_dict_in_generate=True,
            output_logits=True,
        )
        said = theirs.sequences[0, 1:]
        chance = torch.cat(theirs.logits).softmax(1).gather(1, said[:, None]).prod().item()
        assert said[-1] == 3 and ours[text_of(said[:-1].tolist(), 3, backbone.tokenizer)] == pytest.approx(
            chance, rel=1e-2
        )


def test_an_answer_outside_the_list_comes_from_blips_last_step(blip, photo):
    card, weights = checkpoint.read(f"{blip.base.name}/../checkpoints/blip-full.safetensors")
    own = adaptviz.tasks.registry.build(card, weights).ask(photo, QUESTIONS[1]).answer
    card.answers[:] = [f"{text} left left" if text == own else text for text in card.answers]
    trace = adaptviz.tasks.registry.build(card, weights).ask(photo, QUESTIONS[1])
    guesses = [trace.answers[i] for i in trace.measures["guess"]]
    assert guesses[-1] == own and set(guesses[:-1]) <= set(card.answers) and "" not in trace.answers


def test_blips_map_is_of_what_a_question_about_nothing_does_not_draw_on(blip, photo):
    seen = blip.see(photo)
    named, nothing = (blip.ask(seen, question).image_attention for question in ("Is it red?", "What is the?"))
    torch.testing.assert_close(named[-1], named[-2])  # the decoder does not look again
    state = blip.start([seen], [blip.read("What is the?")]) | {"look": True}
    assert blip.adapter.block(state, 1)[0]["map"].max() < 1e-4 and not torch.allclose(named, nothing)


def test_blip_leaves_a_count_to_its_decoder():
    for name, go_on in (("blip-dact", 1), ("blip-act", -1), ("blip-pondernet", -1)):
        model = adaptviz.load(name)
        leaders = torch.tensor([model.classes.listed.index(answer) for answer in ("2", "yes")])
        sure = {"logits": 20.0 * F.one_hot(leaders, len(model.classes.listed))}
        count, other = go_on * model.decide(sure, 11)["gate_logits"]
        assert count == 20 and other == go_on * model.gates(sure["logits"], 11)[1] < 20


def smolvlm_prompt(model, photo, question, said=()):
    backbone = model.backbone
    picture = [backbone.network.config.image_token_id] * backbone.grid**2
    ids = [*backbone.before, *picture, *backbone.after, *model.read(question).ids, *backbone.suffix, *said]
    return {
        "input_ids": torch.tensor([ids]),
        "pixel_values": backbone.pixels(adaptviz.read_picture(photo).image)[None],
    }


def test_smolvlm_gives_transformers_logits(smolvlm, photo):
    backbone = smolvlm.backbone
    for question, ours in zip(QUESTIONS, backbone.finish(walked(smolvlm, photo)), strict=True):
        theirs = backbone.network(**smolvlm_prompt(smolvlm, photo, question)).logits[0, -1]
        torch.testing.assert_close(
            ours, smol.merge_forms(theirs, backbone.first_tokens.forms), atol=2e-3, rtol=1e-3
        )


def test_smolvlm_counts_the_rest_of_an_answer_in_its_probability(smolvlm, photo):
    backbone, tokens = smolvlm.backbone, smolvlm.backbone.first_tokens
    first = F.one_hot(torch.tensor([tokens.of("blue")] * 3), len(tokens.forms)).float()
    (token,) = backbone.tokenizer.encode(" blue")
    written = backbone.write(walked(smolvlm, photo), first, first[0].bool())
    for question, answers in zip(QUESTIONS, written, strict=True):
        after = backbone.network(**smolvlm_prompt(smolvlm, photo, question, [token])).logits[0, -1].softmax(0)
        goes_on = after[[text[:1].isalpha() for text in tokens.texts]].sum()
        assert {text: rest for text, _, rest in answers}["blue"] == pytest.approx(
            1 - float(goes_on), abs=1e-3
        )


def test_smolvlm_neither_shows_nor_stops_on_the_beginning_of_an_answer(smolvlm, photo):
    model, tokens = copy.copy(smolvlm), smolvlm.backbone.first_tokens
    assert set(model.classes.listed) == {"yes", "no", "red", "blue"}  # and not the "fire" of "fire truck"
    model.gates, fire = copy.deepcopy(model.gates), tokens.of("fire")
    model.gates.bias[:] = -30  # it would stop at once
    guess = 5 * model.backbone.network.lm_head.weight[tokens.forms[fire, :1]]
    rests = smol.packed([[("fire truck", fire, 0.57)]])
    early = model.decide({"guess": guess, "features": guess, "written": smol.packed([[]])}, 1)
    last = model.decide({"guess": guess, "features": guess, "written": rests}, model.max_steps)
    assert early["gate_logits"] > 10 and early["logits"].argmax() < 4
    truck = model.classes.classes(unpacked(last["written"][0]))["fire truck"]
    assert last["logits"].argmax() == truck and last["logits"].softmax(1)[0, truck] <= 0.57


def test_both_forms_of_a_word_are_one_class_and_no_token_is_lost(smolvlm):
    tokens = smolvlm.backbone.first_tokens
    assert tokens.of("Yes") == tokens.of("yes") != tokens.of("no")
    assert tokens.forms[tokens.forms >= 0].sort().values.tolist() == list(range(len(tokens.texts)))


def test_the_first_checkpoints_exits_and_gates_compute_what_they_did():
    model, old = adaptviz.load("vlm-dact"), checkpoint.read("vlm-full")[1] | checkpoint.read("vlm-dact")[1]
    old = {key: weight[3].float() for key, weight in old.items()}
    generator = torch.Generator().manual_seed(0)
    state, logits = torch.randn(2, 576, generator=generator), 3 * torch.randn(2, 9, generator=generator)
    standard = (state - old["heads.mean"]) / old["heads.spread"]
    guess = standard * old["heads.scale"] + old["heads.bias"] + standard @ old["heads.down"] @ old["heads.up"]
    gate = (4 * logits.softmax(1).topk(2).values - 2) @ old["gates.from_leaders"] + old["gates.bias"]
    torch.testing.assert_close(
        (model.exits[3](state), model.gates(logits, 4)), (guess, gate), atol=1e-3, rtol=1e-3
    )
    assert model.exits.temperature[3] == pytest.approx(1 / old["gates.log_sharpness"].exp())
    assert model.max_steps == 10 and model.base.revision and model.base.fingerprint
