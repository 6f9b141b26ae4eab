"""One line for each of our terms, shown wherever a panel uses the term."""

import re

TERMS = {
    "step": "One pass of the network over its state. It could answer after any of them.",
    "gate": "A number from 0 to 1 that the network gives at each step, to say whether to go on.",
    "attention": "How the network shares out its looking among words or parts of the picture. It sums to 100%.",
    "attribution": "How much each part of the input pushed the network towards an answer, or away from it.",
    "log-odds": "log(p / (1 − p)). At 0 the chance is even, and each +2.3 makes the odds ten times better.",
    "baseline": "A blank input, against which the real one is measured.",
    "Integrated Gradients": "Adds up the gradient along a straight path from the baseline to the input.",
    "Ablation": "Takes one part of the input away at a time, and measures what changes.",
    "Occlusion": "Covers one region of the picture at a time, and measures what changes.",
    "convergence error": "How far the parts' sum is from the whole change. Near 0, the result can be trusted.",
    "logits": "The network's raw scores, one for each answer.",
    "softmax": "Turns scores into probabilities that sum to 1.",
    "aₙ": "The answer so far: the guesses of steps 1 to n, mixed by their weights.",
    "yₙ": "Step n's own guess, which takes no account of the earlier guesses.",
    "leader": "The answer that is ahead at this step.",
    "rival": "The answer in second place.",
    "bound": "The worst that all the steps still to come could do to the leader.",
    "ε": "A small allowance, so that a single step can be enough to stop.",
    "coin": "A random number from 0 to 1, drawn anew at each step.",
    "prior": "The spread of stops that training prefers, before it has seen the example.",
    "threshold": "The value that a rule waits for before it stops.",
    "confidence": "The probability of the leading answer.",
    "entropy": "How spread out the probabilities are. It is 0 when one answer has them all.",
    "margin": "The leading answer's probability, less that of the second.",
    "KL": "The Kullback–Leibler divergence: how far the probabilities moved since the step before.",
    "patience": "How many steps in a row have given the same answer.",
    "cost": "The work done up to a step, in the model's own unit, such as operations. G is a billion.",
    "token": "A word or a piece of one, as the model reads text. ␣ is a space and ↵ a new line.",
    "position": "A token or a cell. The network answers at each of them.",
}


def terms_in(*texts: str) -> list[tuple[str, str]]:
    """The terms that these texts use, each with its meaning."""
    joined = " ".join(texts)
    return [
        (term, meaning)
        for term, meaning in TERMS.items()
        if re.search(rf"(?<![\w-]){term}s?(?![\w-])", joined, re.IGNORECASE)
    ]
