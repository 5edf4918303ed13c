"""Exact expectations of products of traces of a D×D matrix A with independent N(0, 1/D) entries.

A word spells a product: "a" is A, "t" is Aᵀ, and "e" is e₁ e₁ᵀ. By Wick's theorem one factor A pairs with
each other factor in turn, and a pairing splits a trace in two, twists it, or joins two traces.
"""

from collections.abc import Iterable
from functools import cache

from flint import fmpz_poly

_SWAP = str.maketrans("at", "ta")
D = fmpz_poly([0, 1])


def transposed(word: str) -> str:
    return word[::-1].translate(_SWAP)


def scaled_expectation(words: Iterable[str]) -> fmpz_poly:
    """E Π tr(word) for entries of variance 1, as a polynomial in D. Variance 1/D divides by D per pair."""
    traces, empty = [], 0
    for word in words:
        empty += not word
        traces += _canonical(word)
    return D**empty * _paired(tuple(sorted(traces, key=lambda trace: (len(trace), trace))))


@cache
def _canonical(word: str) -> list[str]:
    """Traces with the same product, each in one spelling. As e₁ e₁ᵀ has rank one, it cuts a trace."""
    if "e" in word:
        first, *pieces = word.split("e")
        pieces[-1] += first
        return [min(piece, transposed(piece)) + "e" for piece in pieces if piece]
    turns = [spelling[i:] + spelling[:i] for spelling in (word, transposed(word)) for i in range(len(word))]
    return [min(turns)] if word else []


@cache
def _paired(traces: tuple[str, ...]) -> fmpz_poly:
    if not traces:
        return fmpz_poly([1])
    first, *others = traces
    # With the chosen factor in front, the trace is tr(A rest).
    rest = first[1:] if first[0] == "a" else transposed(first[1:])
    total = fmpz_poly([])
    for i, letter in enumerate(rest):
        u, v = rest[:i], rest[i + 1 :]
        if letter != "e":
            total += scaled_expectation([*([u, v] if letter == "t" else [u + transposed(v)]), *others])
    for index, other in enumerate(others):
        for i, letter in enumerate(other):
            v = other[i + 1 :] + other[:i]
            if letter != "e":
                joined = rest + (v if letter == "t" else transposed(v))
                total += scaled_expectation([joined, *others[:index], *others[index + 1 :]])
    return total
