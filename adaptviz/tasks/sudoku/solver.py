"""Depth-first search, to make puzzles and to mark a network's answer. No network sees what it finds.

A cell's options are a bit mask of digits. The app runs this as plain Python on lists, and `generate`
compiles the same functions with Numba, for arrays.
"""

from functools import lru_cache
from typing import Any

from adaptviz.tasks.sudoku.board import UNITS, Board

Options = Any
"""81 bit masks, as a list or an array."""
ANY_DIGIT = 0b111111111
MOST_GUESSES = 5000
"""A few nearly empty boards take minutes to prove impossible. Proper puzzles need far fewer guesses."""


def place_singles(options: Options) -> bool:
    """Fill in each cell with one digit left, and each digit with one place left. False at a contradiction."""
    changed = True
    while changed:
        changed = False
        for unit in UNITS:
            placed = once = twice = 0
            for cell in unit:
                mask = options[cell]
                if mask & (mask - 1) == 0:
                    if mask == 0 or placed & mask:
                        return False
                    placed |= mask
                twice |= once & mask
                once |= mask
            if once != ANY_DIGIT:
                return False
            for cell in unit:
                mask = options[cell]
                if mask & (mask - 1):
                    left = mask & ~placed
                    if left & ~twice:
                        left &= ~twice
                    changed |= left != mask
                    options[cell] = left
    return True


def narrowest(options: Options) -> int:
    """The open cell with the fewest digits left, or -1 if none is open."""
    best, fewest = -1, 10
    for cell in range(81):
        count, mask = 0, options[cell]
        while mask:
            count, mask = count + 1, mask & (mask - 1)
        if 1 < count < fewest:
            best, fewest = cell, count
    return best


def search(options: Options, wanted: int, first_digits: Options) -> tuple[list[Options], bool]:
    """Up to `wanted` solutions, and whether the search came to an end. A cell's guesses begin at its first digit."""
    stack, found = [options.copy()], []
    for _ in range(MOST_GUESSES):
        trial = stack.pop()
        if place_singles(trial):
            cell = narrowest(trial)
            if cell < 0:
                found.append(trial)
            else:
                for digit in range(9):
                    bit = 1 << (first_digits[cell] + digit) % 9
                    if trial[cell] & bit:
                        stack.append(trial.copy())
                        stack[-1][cell] = bit
        if len(found) == wanted or not stack:
            return found, True
    return found, False


@lru_cache(maxsize=10_000)
def solutions(puzzle: Board) -> list[Board] | None:
    """No solution, the only one, or two of several. None if the search gave up."""
    found, ended = search([1 << (digit - 1) if digit else ANY_DIGIT for digit in puzzle], 2, [0] * 81)
    return [tuple(mask.bit_length() for mask in masks) for masks in found] if ended else None


def only_solution(puzzle: Board) -> str | None:
    """The 81 digits of the solution, if there is exactly one."""
    found = solutions(puzzle) or []
    return "".join(map(str, found[0])) if len(found) == 1 else None
