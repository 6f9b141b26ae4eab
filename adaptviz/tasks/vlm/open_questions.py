"""Questions of kinds that GQA lacks. Exits learn the full model's own answers to them.

Heads that saw GQA alone would never count, read or describe.
"""

from collections.abc import Sequence
from random import Random

PER_PICTURE = 5
WORDINGS = (
    "How many {} are there?",
    "how many {} can you see",
    "How many people are in the picture?",
    "How many objects are in the foreground?",
    "What number is shown?",
    "What is written here?",
    "What does the text say?",
    "What is this?",
    "what's in the photo",
    "Describe the picture.",
    "What is the main subject?",
    "What is happening?",
    "Where was this taken?",
    "Which country could this be?",
    "What time of day is it?",
    "Which season is it?",
    "What is the mood of the scene?",
    "What brand is the {}?",
    "what colour is the {}",
    "What is the {} used for?",
    "Why is the {} there?",
    "How old is the {}?",
    "where is the {}",
    "is there a {}",
)


def open_questions(picture: str, questions: Sequence[str]) -> list[str]:
    """A few for this picture, about things that its own questions end on."""
    rng = Random(picture)
    endings = [question.rstrip("? ").rpartition(" the ")[2] for question in questions]
    things = [ending for ending in endings if ending.isalpha()] or ["thing"]
    return [wording.format(rng.choice(things)) for wording in rng.sample(WORDINGS, PER_PICTURE)]
