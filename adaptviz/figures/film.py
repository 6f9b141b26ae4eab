"""A trace's steps as a strip for a paper, or as an animation."""

import io
import textwrap
from functools import cache

from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from adaptviz.core.trace import Trace
from adaptviz.figures.overlay import overlays
from adaptviz.figures.palette import method_color, shade
from adaptviz.figures.paper import paper, to_bytes

_COLUMNS = 6


def _guess(trace: Trace, step: int) -> str:
    chance, index = trace.curves["answer"][step].max(0)
    return f"{trace.answers[int(index)][:20]} ({float(chance):.2f})"


def strip_bytes(trace: Trace, kind: str) -> bytes:
    """Every step's picture, answer and most-read word. The stop is framed, and saved steps are pale."""
    last, frames, color = len(trace.logits), overlays(trace, 360), method_color(trace.rule.name)
    columns, rows = min(last, _COLUMNS), -(-last // _COLUMNS)
    tall = min(1.6, frames[0].height / frames[0].width) if frames else 0.1
    with paper(7.0, 0.45 + rows * (0.45 + 6.6 / columns * tall)) as page:
        page.suptitle(textwrap.fill(f"{trace.question or trace.model} → {trace.answer}", 85))
        for step in range(last):
            axes, stops = page.add_subplot(rows, columns, step + 1), step + 1 == trace.steps
            if frames:
                axes.imshow(frames[step], alpha=0.4 if step >= trace.steps else 1)
            axes.set(xticks=[], yticks=[])
            axes.spines[:].set(visible=stops, color=color, linewidth=2.5)
            axes.set_title(
                f"{step + 1}{', stop' * stops}: {_guess(trace, step)}",
                fontsize=7,
                pad=3,
                color=color if stops else "gray" if step >= trace.steps else "black",
            )
            if trace.word_attention is not None and trace.words:
                axes.set_xlabel(
                    f"“{trace.words[int(trace.word_attention[step].argmax())]}”", fontsize=7, labelpad=2
                )
        return to_bytes(page, kind)


@cache
def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(str(font_manager.findfont("DejaVu Sans")), 16)


def gif_bytes(trace: Trace) -> bytes:
    """The steps up to the stop, with the question shaded by attention."""
    frames, color, width = overlays(trace), method_color(trace.rule.name), 480
    places, x, y = [], 8.0, 8
    for word in trace.words:
        length = _font().getlength(word) + 6
        x, y = (8, y + 24) if x + length > width - 8 else (x, y)
        places.append((x, y, x + length, y + 22))
        x += length
    top, pages = y + 30 if places else 0, []
    for step in range(trace.steps):
        page = Image.new("RGB", (width, top + (frames[0].height if frames else 0) + 34), "white")
        pen = ImageDraw.Draw(page)
        for i, (word, box) in enumerate(zip(trace.words, places, strict=True)):
            if trace.word_attention is not None:
                share = trace.word_attention[step, i].clamp(min=0) / trace.word_attention[step].max().clamp(
                    min=1e-9
                )
                pen.rounded_rectangle(box, 4, shade(color, 1 - 0.6 * float(share)))
            pen.text((box[0] + 3, box[1] + 1), word, "black", _font())
        if frames:
            page.paste(frames[step], ((width - frames[step].width) // 2, top))
        pen.text(
            (8, page.height - 26),
            f"Step {step + 1}: {_guess(trace, step)}{', stop' * (step + 1 == trace.steps)}",
            "black",
            _font(),
        )
        pages.append(page)
    pages[0].save(
        file := io.BytesIO(),
        "GIF",
        save_all=True,
        append_images=pages[1:],
        duration=[1000] * (len(pages) - 1) + [2500],
        loop=0,
    )
    return file.getvalue()
