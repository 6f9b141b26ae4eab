"""The size, memory and scrubbing speed of language traces: python benchmarks/language.py [TEXTS] [hf:NAME]"""

import resource
import sys
import tempfile
import time
from pathlib import Path
from pydoc_data.topics import topics

import adaptviz
from adaptviz.tasks.language.model import LanguageModel

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from browsing import chromium
from tiny_language import save_tiny

TOKENS = 50
ENGLISH = " ".join(" ".join(topics.values()).split())
"""Python's own help pages: real text that every machine has."""
SCRUB = """async slider => {
    const times = [];
    for (let i = 0; i < 64; i++) {
        const began = performance.now();
        slider.value = 1 + (i % 32);
        slider.dispatchEvent(new Event("input"));
        slider.getBoundingClientRect();
        times.push(performance.now() - began);
        await new Promise(requestAnimationFrame);
    }
    times.sort((a, b) => a - b);
    return [times[32], times[60]];
}"""


def size_and_memory(name: str, count: int, folder: Path) -> None:
    model = LanguageModel(name.removeprefix("hf:"))
    tokenizer = model.exits.tokenizer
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


def scrubbing(folder: Path) -> None:
    """Random weights, whose guesses and stops change more from step to step than a trained model's."""
    save_tiny(folder, "llama", num_hidden_layers=32, max_position_embeddings=512, vocab_size=2000)
    model = LanguageModel(str(folder)).with_rule(adaptviz.Patience(threshold=3))
    trace = model.ask(
        question=model.exits.tokenizer.decode(model.exits.tokenizer(ENGLISH[:2000]).input_ids[:512])
    )
    adaptviz.export(trace, folder / "page.html")
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto((folder / "page.html").as_uri())
        page.locator(".guesses td").first.wait_for()
        meter = page.context.new_cdp_session(page)
        meter.send("Performance.enable", {"timeDomain": "threadTicks"})
        median, slow = page.get_by_role("slider", name="Step").evaluate(SCRUB)
        busy = {m["name"]: m["value"] for m in meter.send("Performance.getMetrics")["metrics"]}[
            "TaskDuration"
        ]
    print(
        f"A step change at {len(trace.positions)} tokens by {trace.max_steps} layers, drawn and laid out: "
        f"median {median:.1f} ms, 95th percentile {slow:.1f} ms; {1000 * busy / 64:.1f} ms of CPU with painting"
    )


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    with tempfile.TemporaryDirectory() as temporary:
        size_and_memory(
            sys.argv[2] if len(sys.argv) > 2 else "hf:distilbert/distilgpt2", count, Path(temporary)
        )
        scrubbing(Path(temporary))
