"""Exits on a pretrained classifier, beside the plain model: python benchmarks/exits.py STAGE ... [--bfloat16]

fine-tune SENTENCES OUT   a 12-block classifier: BERT on the even rows of tune.csv. The odd rows go to OUT/tune.csv
fit MODEL FILE DATA       `add_exits`, with its time and memory
pass MODEL CSV            the time of one plain pass, to set that against
calibrate MODEL FILE CSV  gives the file the confidence threshold for a risk of 3%
speed MODEL FILE CSV BATCH [EXAMPLES]
"""

import argparse
import resource
import sys
import time
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from transformers import AutoModelForImageClassification, AutoModelForSequenceClassification

import adaptviz
from adaptviz.exits import Pretrained, load_exits

BERT = "google-bert/bert-base-uncased"
BATCH = 32
SAMPLED = 8
"""The plain pass is timed on one batch in so many."""


def fine_tune(sentences: Path, out: Path, batch: int = 16, rate: float = 5e-5) -> None:
    torch.manual_seed(0)
    table, base = pd.read_csv(sentences / "tune.csv"), Pretrained(BERT)
    trained, names, tokenizer = table[::2], sorted(set(table["label"])), base.tokenizer()
    network = AutoModelForSequenceClassification.from_pretrained(
        base.folder(), id2label=dict(enumerate(names))
    ).train()
    network.base_model.embeddings.requires_grad_(False)
    by_length = trained.iloc[trained["text"].str.len().argsort()]
    batches = [by_length[start : start + batch] for start in range(0, len(trained), batch)]
    order = torch.randperm(len(batches)).tolist()
    optimizer = torch.optim.AdamW(
        [weight for weight in network.parameters() if weight.requires_grad], fused=True
    )
    for update, number in enumerate(order):
        progress = (update + 1) / (len(order) + 1)
        optimizer.param_groups[0]["lr"] = rate * min(10 * progress, (1 - progress) / 0.9)
        inputs = tokenizer(batches[number]["text"].tolist(), padding=True, return_tensors="pt")
        labels = torch.tensor([names.index(label) for label in batches[number]["label"]])
        loss = network(**inputs, labels=labels).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"{update + 1} of {len(order)}: loss {loss.item():.3f}", flush=True)
    network.save_pretrained(out)
    tokenizer.save_pretrained(out)
    table[1::2].to_csv(out / "tune.csv", index=False)


def fit(network: Any, file: str, data: str) -> None:
    began = time.process_time()
    model = adaptviz.add_exits(network, data, progress=False)
    seconds = time.process_time() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    model.save(file)
    print(
        f"{model.report}\n{seconds:.0f} s of CPU, peak {peak:.2f} GB, a file of {Path(file).stat().st_size / 1e6:.2f} MB"
    )


@torch.inference_mode()
def plain_pass(network: Any, data: str) -> None:
    """In order of length, which is its fastest."""
    texts, tokenizer = (
        sorted(pd.read_csv(data)["text"], key=len),
        Pretrained(network.name_or_path).tokenizer(),
    )
    began = time.process_time()
    for start in range(0, len(texts), BATCH)[SAMPLED // 2 :: SAMPLED]:
        network(**tokenizer(texts[start : start + BATCH], padding=True, return_tensors="pt"))
    print(f"{SAMPLED * (time.process_time() - began):.0f} s of CPU")


def calibrate(network: Any, file: str, data: str) -> None:
    model = load_exits(file, network)
    result = adaptviz.evaluate(model, data=data)
    rule = adaptviz.calibrate(result, adaptviz.Confidence, risk=0.03)
    model.with_rule(rule).save(file)
    print(rule, result.replay(rule))


def speed(network: Any, file: str, data: str, batch: str, examples: str | None = None) -> None:
    table = pd.read_csv(data, nrows=int(examples) if examples else None)
    print(adaptviz.measure_speed(load_exits(file, network), table, int(batch)))


STAGES = {"fit": fit, "pass": plain_pass, "calibrate": calibrate, "speed": speed}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("stage", choices=("fine-tune", *STAGES))
    parser.add_argument("arguments", nargs="+")
    parser.add_argument("--bfloat16", action="store_true", help="for the plain model and its exits alike")
    args = parser.parse_args()
    if args.stage == "fine-tune":
        fine_tune(*map(Path, args.arguments))
    else:
        source = Pretrained.named(args.arguments[0])
        is_text = "Sequence" in source.read_json()["architectures"][0]
        loaded = source.network(
            AutoModelForSequenceClassification if is_text else AutoModelForImageClassification
        )
        STAGES[args.stage](loaded.bfloat16() if args.bfloat16 else loaded, *args.arguments[1:])
