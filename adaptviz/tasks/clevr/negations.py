"""Negations that the CLEVR reasoner never trained on, though it knows each of their words."""

import re

from adaptviz.networks.words import Vocabulary
from adaptviz.tasks.clevr.lexicon import ADJECTIVES, COLOR_WORDS, NOUNS

_OPPOSITES = {
    **dict.fromkeys(("rubber", "matte", "dull", "plastic"), "metal"),
    "glossy": "matte",
    **dict.fromkeys(("small", "tiny", "little"), "large"),
    **dict.fromkeys(("large", "big", "huge"), "small"),
}
_LEARNED = "(?:metal|metallic|shiny|reflective)"
"""The only words that followed "non" in training."""
_ADJECTIVE, _NOUN, _COLOR = (f"(?:{'|'.join(sorted(words))})" for words in (ADJECTIVES, NOUNS, COLOR_WORDS))
_HERE = r"(?: (?:are there|here|in (?:the|this) \w+))*$"
_NON = re.compile(
    rf"\bnon (?!{_LEARNED}\b)(?P<value>{_ADJECTIVE}|{_NOUN})"
    rf"(?P<rest>(?: {_ADJECTIVE})* (?P<noun>{_NOUN}))?(?P<after>{_HERE})"
)
# "not" was learned before an attribute, at the end of a question that counts, looks for or names objects.
_CLAIM = rf"not (?:an? |made (?:of|from|out of) |composed of )?(?:{_ADJECTIVE}|{_NOUN}|non {_LEARNED})(?: (?:{_NOUN}|colored|sized|shaped|finish|finished|blue|metal|metallic|in color|in size))*"
_LEARNED_NOT = re.compile(
    rf"^(?:.*\b(?:how many|number of|amount of|quantity of|any|some|either)\b.* {_CLAIM}{_HERE}"
    rf"|.*\b(?:that is|which is|but) {_CLAIM}(?:{_HERE}| (?:is|has|what|made)\b.*)"
    r"|.* (?:not the same|does not share|does not match) .*)"
)


def _as_clause(found: re.Match[str]) -> str:
    """ "non blue cubes" → "cubes that are not blue", and "non cubes" → "objects that are not cubes"."""
    value, plural = found["value"], (found["noun"] or found["value"]).endswith("s")
    if not found["rest"] and value not in NOUNS:
        return f"not {value}{found['after']}"
    head = (found["rest"] or ("objects" if plural else "object")).strip()
    if value in NOUNS:
        singular = re.sub("(?<=x)es$|s$", "", value)
        value = (singular + ("es" if singular.endswith("x") else "s")) if plural else f"a {singular}"
    if found["after"].startswith(" are there"):
        return f"{head} are not {value}"
    return f"{head} that {'are' if plural else 'is'} not {value}{found['after']}"


class ClevrVocabulary(Vocabulary):
    """It rewords "non-blue" where the meaning is plain, and warns of any negation that is left."""

    def rephrase(self, words: list[str]) -> tuple[list[str], list[str]]:
        text, warnings = " ".join(words), []
        if "non" in words:
            typed = text
            text = re.sub(rf"\bnon ({'|'.join(_OPPOSITES)})\b", lambda found: _OPPOSITES[found[1]], text)
            text = _NON.sub(_as_clause, text)
            if text != typed:
                warnings.append(f"Read the question as “{text}”.")
        misread = re.search(rf"\bnon\b(?! {_LEARNED}\b)(?: \w+)?", text)
        if (
            not misread
            and " not " in f" {text} "
            and (text.split().count("not") > 1 or not _LEARNED_NOT.match(text))
        ):
            misread = re.search(r"\bnot\b(?: \w+){0,2}", text)
        if misread:
            warnings.append(
                f"The model never learned a negation like “{misread[0]}” here, and may ignore it. It knows forms such as “How many cubes are not red?” and “the cube that is not red”."
            )
        if not COLOR_WORDS.isdisjoint(words) and (
            blend := re.search(rf"\b({_COLOR}) (?!\1){_COLOR}\b", text)
        ):
            warnings.append(f"The model never learned “{blend[0]}”: each object has one colour.")
        return text.split(), warnings
