import json

import pytest
import torch
from safetensors.torch import load_file, save_file
from stand_in_hub import point_at, serving
from tiny_language import TEXT, byte_level, save_tiny, sentence_piece

import adaptviz
from adaptviz.analysis.costs import count_costs, savings
from adaptviz.analysis.grouping import grouped, groupings
from adaptviz.analysis.operations import counter
from adaptviz.cli import main
from adaptviz.errors import InputError
from adaptviz.tasks.language.tokens import Tokens


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    return save_tiny(folder), adaptviz.load(f"hf:{folder}")


def assert_leads_as(trace, step, logits, model):
    chances, classes = logits.softmax(-1).topk(trace.logits.shape[-1])
    torch.testing.assert_close(trace.logits[step].exp(), chances, atol=1e-4, rtol=1e-3)
    torch.testing.assert_close(trace.rest[step], 1 - chances.sum(-1), atol=1e-4, rtol=1e-3)
    guesses = [trace.answers[i] for i in trace.measures["guess"][step]]
    names = [model.exits.tokens.name(i) for i in classes[:, 0].tolist()]
    assert all(guess == name for guess, name in zip(guesses, names, strict=True) if name.strip().isalpha())


@pytest.mark.parametrize(
    ("architecture", "changes"),
    [
        ("gpt2", {}),
        ("llama", {}),
        ("qwen3", {}),
        ("gpt_neox", {}),
        ("gemma2", {"final_logit_softcapping": 3.0}),
        ("granite", {"logits_scaling": 4.0}),
    ],
)
def test_each_step_is_the_model_cut_off_after_that_layer(tmp_path, architecture, changes):
    network = save_tiny(tmp_path, architecture, **changes)
    model = adaptviz.load(f"hf:{tmp_path}")
    trace, ids = model.ask(question=TEXT), torch.tensor([model.read(TEXT).ids])
    assert (trace.max_steps, trace.steps, len(trace.positions)) == (3, 3, ids.shape[1])
    layers = network.base_model.h if architecture == "gpt2" else network.base_model.layers
    for step in (2, 1, 0):
        assert_leads_as(trace, step, network(ids, use_cache=False).logits[0], model)
        del layers[-1]


def test_the_answer_is_the_next_token_and_the_assumption_is_said(tiny):
    trace = tiny[1].ask(question="the cat sat")
    assert trace.positions == ["the", " cat", " sat"] and trace.answer == trace.position_answers[-1]
    assert trace.right is None and not trace.warnings
    assert "assumes full-depth states for earlier tokens" in trace.notes[0]
    assert "ends in a space" in tiny[1].ask(question="the cat ").warnings[0]


def test_another_rule_stops_each_token_on_its_own(tiny):
    rule = adaptviz.Confidence(threshold=0.4)
    trace = tiny[1].with_rule(rule).ask(question=TEXT)
    assert len(set(trace.position_steps)) > 1
    replayed = adaptviz.Trace.load(tiny[1].ask(question=TEXT).to_bytes()).replace(rule=rule)
    assert (replayed.position_steps, replayed.position_answers) == (
        trace.position_steps,
        trace.position_answers,
    )


def test_generated_tokens_follow_the_prompt(tiny):
    network, model = tiny
    ids = model.read("the cat").ids
    for _ in range(4):
        ids.append(int(network(torch.tensor([ids])).logits[0, -1].argmax()))
    trace = model.ask(question="the cat", new_tokens=4)
    assert len(trace.positions) == 6 and trace.question == "the cat" and model.new_tokens == 0
    assert_leads_as(trace, 2, network(torch.tensor([ids])).logits[0], model)


def test_spaces_and_bytes_are_readable(tiny):
    trace = tiny[1].ask(question="the é\r\n cat")
    assert trace.positions[:4] in (["the", space, "é⟨1/2⟩", "é⟨2/2⟩"] for space in " ␣")
    tokenizer = byte_level()
    names = [Tokens(tokenizer, 300).name(i) for i in (*tokenizer("é cat").input_ids, 0, 299)]
    assert names == ["⟨C3⟩", "⟨A9⟩", " cat", "</s>", "⟨unused 299⟩"]


def test_sentence_piece_tokens_are_readable():
    tokenizer = sentence_piece()
    tokens, ids = Tokens(tokenizer, 300), tokenizer("cat€").input_ids
    assert tokens.in_text(ids) == ["<s>", " cat", "€⟨1/3⟩", "€⟨2/3⟩", "€⟨3/3⟩"]
    assert tokens.in_text(ids[:-1])[2:] == ["⟨E2⟩", "⟨82⟩"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "Type"), ("x" * 65, "65 tokens. The limit is 64"), ("x" * 20_000, "10,000 characters")],
    ids=["empty", "tokens", "characters"],
)
def test_a_text_past_a_limit_is_refused(tiny, text, cause):
    with pytest.raises(InputError, match=cause):
        tiny[1].ask(question=text)


def test_a_repositorys_code_is_never_run(tmp_path):
    save_tiny(tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((tmp_path / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Network"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert adaptviz.load(f"hf:{tmp_path}").ask(question="the").max_steps == 3
    (tmp_path / "config.json").write_text(json.dumps(config | {"model_type": "own"}))
    with pytest.raises(InputError, match="needs code"):
        adaptviz.load(f"hf:{tmp_path}").ask(question="the")
    assert not (tmp_path / "ran").exists()


def without_a_weight(folder):
    weights = load_file(folder / "model.safetensors")
    save_file({k: w for k, w in weights.items() if "ln_f" not in k}, folder / "model.safetensors")


def as_bert(folder):
    config = {"model_type": "bert", "architectures": ["BertForMaskedLM"], "num_hidden_layers": 2}
    (folder / "config.json").write_text(json.dumps(config))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (without_a_weight, "incomplete: transformer.ln_f"),
        (as_bert, "not a causal language model: it is a BertForMaskedLM"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "Cannot load"),
        (lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"), "safetensors"),
        (lambda folder: (folder / "config.json").write_text("{"), "config.json of .* is damaged"),
        (lambda folder: [path.unlink() for path in folder.glob("tokenizer*")], "tokenizer"),
    ],
)
def test_a_folder_that_cannot_be_traced_is_refused(tmp_path, damage, cause):
    save_tiny(tmp_path)
    damage(tmp_path)
    with pytest.raises(InputError, match=cause):
        adaptviz.load(f"hf:{tmp_path}").ask(question="the")


def test_a_head_that_would_differ_from_the_models_own_is_refused(tmp_path, monkeypatch):
    save_tiny(tmp_path)
    monkeypatch.setattr(
        "adaptviz.tasks.language.logit_lens.Exits.logits", lambda self, x, last: 2 * self.output(x)
    )
    with pytest.raises(InputError, match="does not end in a norm and an output layer"):
        adaptviz.load(f"hf:{tmp_path}").ask(question="the")


@pytest.mark.parametrize("shard", ["1GB", "20KB"])
def test_weights_are_downloaded_only_when_needed(tmp_path, monkeypatch, shard):
    save_tiny(tmp_path / "saved", shard=shard)
    files = {f"some/tiny/{path.name}": path.read_bytes() for path in (tmp_path / "saved").iterdir()}
    with serving(files) as hub:
        point_at(hub, monkeypatch, tmp_path / "cache")
        with pytest.raises(InputError, match="no public model"):
            adaptviz.load("hf:some/other")
        model, shares = adaptviz.load("hf:some/tiny"), []
        assert hub.sent == ["some/tiny/config.json"]
        size, before = model.download_size(), len(hub.sent)
        model.download(shares.append)
        assert size == sum(len(files[name]) for name in hub.sent[before:])
        assert shares == sorted(shares) and shares[-1] == 1
        files.clear()
        assert model.download_size() == 0 and adaptviz.load("hf:some/tiny").ask(question="the").steps == 3


def test_a_text_file_is_scored_token_by_token(tiny, tmp_path):
    model = tiny[1]
    (tmp_path / "a.txt").write_bytes(f"\ufeff{TEXT}\r\n\r\nthe dog\r\n".encode())
    result = adaptviz.evaluate(model, tmp_path / "a.txt")
    assert result.table["question"].tolist() == [TEXT, "the dog"]
    assert result.table["image"].tolist() == ["a.txt:1", "a.txt:3"]
    assert result.positions["answer"].tolist()[:3] == [" cat", " sat", " on"]
    result.save(tmp_path / "a.parquet")
    again, rule = adaptviz.Evaluation.load(tmp_path / "a.parquet"), adaptviz.Confidence(threshold=0.4)
    direct = model.with_rule(rule).ask(question=TEXT)
    assert again.replay(rule).positions["steps"].tolist()[:13] == direct.position_steps
    assert again.trace(0).positions == direct.positions


def test_a_folders_files_are_rows_that_count_tokens(tiny, tmp_path):
    for name, text in (("a", TEXT), ("b", "the dog\nthe cat sat")):
        (tmp_path / f"{name}.txt").write_text(text)
    result = adaptviz.evaluate(tiny[1], tmp_path)
    assert grouped([result], "family")[0]["row"].value_counts().to_dict() == {"a": 13, "b": 5}
    assert groupings([adaptviz.evaluate(tiny[1], tmp_path / "b.txt")])[0] == "position"


def test_a_long_line_is_cut_and_nothing_is_lost(tiny, tmp_path):
    line = " ".join([TEXT] * 8) + "x" * 150
    (tmp_path / "a.txt").write_text(line)
    result = adaptviz.evaluate(tiny[1], tmp_path / "a.txt", replayable=False)
    assert "".join(result.table["question"]) == line and "were cut" in result.details["warnings"][0]


def test_the_command_line_asks_and_evaluates(tiny, tmp_path, capsys):
    main(["ask", "--model", tiny[1].name, "the cat", "--new-tokens", "2", "--json"])
    assert [p["name"] for p in json.loads(capsys.readouterr().out)["positions"]][:2] == ["the", " cat"]
    (tmp_path / "a.txt").write_text(TEXT)
    main(["evaluate", "--model", tiny[1].name, "--data", str(tmp_path / "a.txt")])
    printed = capsys.readouterr()
    assert "of 12 positions" in printed.out and "full-depth states" in printed.out + printed.err
    main(["evaluate", "--model", tiny[1].name, "--data", str(tmp_path / "a.txt"), "--rule", "kl", "--json"])
    assert 1 < json.loads(capsys.readouterr().out)["position_steps"] <= 3


@pytest.mark.parametrize("architecture", ["gpt2", "llama"])
def test_the_layers_and_one_head_cost_what_the_plain_model_does(tmp_path, architecture):
    network = save_tiny(tmp_path, architecture)
    model = adaptviz.load(f"hf:{tmp_path}")
    ids = torch.tensor([model.read(TEXT).ids])
    with counter() as plain:
        network(ids)
    costs = count_costs(model, question=TEXT)
    assert costs.fixed == 0 and model.ask(question=TEXT).costs.tolist() == pytest.approx(costs.steps)
    (tmp_path / "a.txt").write_text(TEXT)
    saved = savings(adaptviz.evaluate(model, tmp_path / "a.txt"))
    assert saved.plain == pytest.approx(plain.get_total_flops()) and saved.saved < 0


@pytest.mark.parametrize("name", ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_a_real_models_last_step_is_its_own_output(name):
    try:
        model = adaptviz.load(f"hf:{name}")
        model.download()
    except InputError as error:
        pytest.skip(str(error))
    text = "Monday, Tuesday, Wednesday, Thursday,"
    trace = model.ask(question=text)
    assert "".join(trace.positions) == text and trace.answer == " Friday"
    own = model.exits.network(torch.tensor([model.read(text).ids])).logits[0]
    assert_leads_as(trace, -1, own, model)
