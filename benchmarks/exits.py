"""Exits on a pretrained classifier, beside the plain model: python benchmarks/exits.py STAGE ...

fine-tune SENTENCES OUT    a 12-block classifier to try: BERT on the even rows of tune.csv. The odd rows go to OUT/tune.csv
fit MODEL DATA FILE        the time and memory of `add_exits`, beside one plain pass over the same data

`adaptviz speed` measures the result.
"""

import argparse
import resource
import sys
import time
from pathlib import Path

import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification

import adaptviz
from adaptviz.exits import Pretrained

BERT = "google-bert/bert-base-uncased"
BATCH = 32
SAMPLED = 5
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
        with torch.autocast("cpu", torch.bfloat16):
            loss = network(**inputs, labels=labels).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"{update + 1} of {len(order)}: loss {loss.item():.3f}", flush=True)
    network.save_pretrained(out)
    tokenizer.save_pretrained(out)
    table[1::2].to_csv(out / "tune.csv", index=False)


def fit(name: str, data: Path, file: Path) -> None:
    """In seconds of CPU. The plain pass gets its texts in order of length, which is its fastest."""
    began = time.process_time()
    model = adaptviz.add_exits(name, data, progress=False)
    fitting = time.process_time() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    model.save(file)
    print(model.report, flush=True)

    base, texts = Pretrained.named(name), sorted(pd.read_csv(data)["text"], key=len)
    network, tokenizer = base.network(AutoModelForSequenceClassification), base.tokenizer()
    began = time.process_time()
    with torch.inference_mode():
        for start in range(0, len(texts), BATCH)[SAMPLED // 2 :: SAMPLED]:
            network(**tokenizer(texts[start : start + BATCH], padding=True, return_tensors="pt"))
    plain = SAMPLED * (time.process_time() - began)
    print(
        f"Loading and fitting on {len(texts):,} texts: {fitting:.0f} s, {fitting / plain:.2f} plain passes of {plain:.0f} s. "
        f"Peak {peak:.2f} GB. A file of {file.stat().st_size / 1e6:.2f} MB."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("stage", choices=("fine-tune", "fit"))
    parser.add_argument("paths", nargs="+")
    args = parser.parse_args()
    if args.stage == "fit":
        fit(args.paths[0], *map(Path, args.paths[1:]))
    else:
        fine_tune(*map(Path, args.paths))
