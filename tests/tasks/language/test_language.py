import json
from functools import partial

import pandas as pd
import pytest
import torch
from replaying import assert_replaying_equals_asking
from safetensors.torch import load_file, save_file
from stand_in_hub import point_at, serving
from tiny_language import TEXT, byte_level, save_tiny, sentence_piece
from tokenizers import processors

import adaptviz
from adaptviz.analysis.costs import count_costs, savings
from adaptviz.analysis.grouping import grouped, groupings
from adaptviz.analysis.operations import OperationCounter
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
    names = [model.lens.tokens.name(i) for i in classes[:, 0].tolist()]
    assert all(guess == name for guess, name in zip(guesses, names, strict=True) if name.strip().isalpha())


GEMMA_3N = {
    "vocab_size_per_layer_input": 300,
    "hidden_size_per_layer_input": 4,
    "num_kv_shared_layers": 1,
    "laurel_rank": 2,
    "layer_types": ["full_attention"] * 3,
    "activation_sparsity_pattern": [0.0] * 3,
}


@pytest.mark.parametrize(
    ("architecture", "layers", "changes"),
    [
        ("gpt2", "h", {}),
        ("llama", "layers", {}),
        ("qwen3", "layers", {}),
        ("gpt_neox", "layers", {}),
        ("gemma2", "layers", {"final_logit_softcapping": 3.0}),
        ("granite", "layers", {"logits_scaling": 4.0}),
        ("mamba", "layers", {"state_size": 4}),
        ("xglm", "layers", {"ffn_dim": 32}),
        ("biogpt", "layers", {}),
        ("rwkv", "blocks", {"attention_hidden_size": 16}),
        ("recurrent_gemma", "layers", {"lru_width": 16}),
        (
            "falcon_h1",
            "layers",
            {"mamba_d_ssm": 16, "mamba_n_heads": 2, "mamba_d_state": 4, "mamba_chunk_size": 8},
        ),
        ("gemma3n_text", "layers", GEMMA_3N),
    ],
)
def test_each_step_is_the_model_cut_off_after_that_layer(tmp_path, architecture, layers, changes):
    network = save_tiny(tmp_path, architecture, **changes)
    model = adaptviz.load(f"hf:{tmp_path}")
    trace, ids = model.ask(question=TEXT), torch.tensor([model.read(TEXT).ids])
    assert (trace.max_steps, trace.steps, len(trace.positions)) == (3, 3, ids.shape[1])
    for step in (2, 1, 0):
        assert_leads_as(trace, step, network(ids, use_cache=False).logits[0], model)
        del getattr(network.base_model, layers)[-1]


def test_predict_runs_no_layer_after_the_last_tokens_stop(tiny):
    model, ran = tiny[1].with_rule(adaptviz.Fixed(threshold=2)), []
    with model.lens.network.transformer.h[2].register_forward_pre_hook(lambda *_: ran.append(1)):
        got = model.predict([TEXT, "the dog"])
    assert not ran and got.steps == [2, 2]
    assert got.answers == [model.ask(question=text).answer for text in (TEXT, "the dog")]


def test_replaying_equals_asking(tiny):
    assert_replaying_equals_asking(tiny[1], None, "the cat ")


def test_a_text_gets_the_start_token_once_and_no_end_token(tmp_path):
    tokenizer = sentence_piece()
    marks = [("<s>", 1), ("</s>", 0)]
    tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", special_tokens=marks
    )
    save_tiny(tmp_path, "llama", tokenizer)
    model = adaptviz.load(f"hf:{tmp_path}")
    assert model.ask(question="cat").positions == model.ask(question="<s>cat").positions == ["<s>", " cat"]


def test_writing_ends_at_any_of_the_models_own_end_tokens(tmp_path):
    network = save_tiny(tmp_path)
    first = int(network(torch.tensor([byte_level()("the cat").input_ids])).logits[0, -1].argmax())
    (tmp_path / "generation_config.json").write_text(json.dumps({"eos_token_id": [7, first]}))
    assert len(adaptviz.load(f"hf:{tmp_path}").ask(question="the cat", new_tokens=5).positions) == 3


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
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "damaged or cut short"),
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


@pytest.mark.parametrize(
    ("architecture", "cause"),
    [("BertForMaskedLM", "not a causal"), ("BertForSequenceClassification", "add-exits")],
)
def test_what_is_no_language_model_is_never_offered_for_download(tmp_path, monkeypatch, architecture, cause):
    config = json.dumps({"model_type": "bert", "architectures": [architecture]}).encode()
    with serving({"some/bert/config.json": config}) as hub:
        point_at(hub, monkeypatch, tmp_path)
        with pytest.raises(InputError, match=cause):
            adaptviz.load("hf:some/bert")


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


@pytest.mark.parametrize("name", ["a.jsonl", "a.txt", "a.csv", "a.parquet"])
def test_only_the_texts_of_a_file_of_records_are_scored(tiny, tmp_path, name):
    table = pd.DataFrame({"text": [TEXT, "the dog"], "label": ["good", "bad"]})
    writers = {"a.csv": partial(table.to_csv, index=False), "a.parquet": table.to_parquet}
    writers.get(name, partial(table.to_json, orient="records", lines=True))(tmp_path / name)
    result = adaptviz.evaluate(tiny[1], data=tmp_path / name)
    assert result.table["question"].tolist() == [TEXT, "the dog"] and len(result.positions) == 15
    assert result.positions["answer"].tolist()[:2] == [" cat", " sat"]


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
    with OperationCounter() as plain:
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
    own = model.lens.network(torch.tensor([model.read(text).ids])).logits[0]
    assert_leads_as(trace, -1, own, model)
