"""The size and memory of language traces: python benchmarks/language.py [TEXTS] [hf:NAME]"""

import resource
import sys
import tempfile
import time
from pathlib import Path
from pydoc_data.topics import topics

import adaptviz
from adaptviz.tasks.language.model import LanguageModel

TOKENS = 50
ENGLISH = " ".join(" ".join(topics.values()).split())
"""Python's own help pages: real text that every machine has."""


def size_and_memory(name: str, count: int, folder: Path) -> None:
    model = LanguageModel(name.removeprefix("hf:"))
    tokenizer = model.lens.tokenizer
    ids = tokenizer(ENGLISH[: 8 * TOKENS * count], verbose=False).input_ids
    lines = [tokenizer.decode(ids[TOKENS * i : TOKENS * (i + 1)]) for i in range(count)]
    trace = model.ask(question=lines[0])
    print(f"{name}, a trace of {len(trace.positions)} tokens: {len(trace.to_bytes()) / 1e3:.0f} kB")

    (folder / "texts.txt").write_text("\n".join(lines), encoding="utf-8")
    began = time.process_time()
    result = adaptviz.evaluate(model, folder / "texts.txt")
    result.save(folder / "texts.parquet")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(
        f"{len(result.table):,} of them evaluated and saved: peak {peak:.0f} MB, "
        f"{time.process_time() - began:.0f} s of CPU, a file of {(folder / 'texts.parquet').stat().st_size / 1e6:.1f} MB"
    )


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    with tempfile.TemporaryDirectory() as temporary:
        size_and_memory(
            sys.argv[2] if len(sys.argv) > 2 else "hf:distilbert/distilgpt2", count, Path(temporary)
        )
