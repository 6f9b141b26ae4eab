"""Questions of kinds that GQA lacks. Exits learn the whole network's own answers to them.

Exits that saw GQA alone would never count, read or describe, and would not know that they cannot.
"""

from collections.abc import Sequence
from random import Random

from adaptviz.tasks.photos.questions import question_words, thing_asked_about

COUNTS = (
    "How many {things} are there?",
    "how many {things} can you see",
    "How many {things} are in the picture?",
    "How many {things}?",
    "How many people are there?",
    "How many people are in the photo?",
    "What is the number of {things}?",
)
OTHERS = (
    "What number is shown?",
    "What is written on the {thing}?",
    "What does the sign say?",
    "What is this?",
    "what's in the photo",
    "Describe the picture.",
    "What is the main subject?",
    "What is happening?",
    "Where was this taken?",
    "Where is this?",
    "Which country could this be?",
    "What time of day is it?",
    "What time is it?",
    "Which season is it?",
    "What is the weather like?",
    "What is the mood of the scene?",
    "What room is this?",
    "What sport is this?",
    "What animal is this?",
    "What food is this?",
    "What breed is this dog?",
    "Who is this?",
    "What is in the background?",
    "Is it day or night?",
    "Is this indoors or outdoors?",
    "What brand is the {thing}?",
    "What kind of {thing} is this?",
    "What type of {thing} is that?",
    "what colour is the {thing}",
    "what colour is my {thing}",
    "What colors are the {things}?",
    "What is the {thing} used for?",
    "What is the {thing} doing?",
    "What is on the {thing}?",
    "Why is the {thing} there?",
    "How old is the {thing}?",
    "where is the {thing}",
    "is there a {thing}",
    "Can you see a {thing}?",
    "Is the {thing} nice?",
)
ABSENT = "dog cat horse car bicycle pizza laptop umbrella boat clock bird train cake child tree cup".split()  # noqa: SIM905
"""One question a photo names one of these, which is seldom there."""


def open_questions(photo: str, questions: Sequence[str], counts: int = 3, others: int = 8) -> list[str]:
    """A few for this photo, about things that its own questions name."""
    rng = Random(photo)
    named = [thing_asked_about(question_words(question)) for question in questions]
    things = [thing.split()[-1] for thing in named if thing] or ["thing"]
    wordings = [*rng.sample(COUNTS, counts), *rng.sample(OTHERS, others)]
    pairs = [(wording, rng.choice(things)) for wording in wordings]
    pairs.append((rng.choice([each for each in (*COUNTS, *OTHERS) if "{" in each]), rng.choice(ABSENT)))
    return [wording.format(thing=thing, things=_plural(thing)) for wording, thing in pairs]


def _plural(thing: str) -> str:
    return {"man": "men", "woman": "women", "person": "people"}.get(thing, thing.removesuffix("s") + "s")
