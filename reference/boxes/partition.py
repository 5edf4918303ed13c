"""A box cut into pieces by halving, written so that any list that can be read covers the whole box."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from lqcert.reference.boxes.bernstein import Piece

WHOLE, OPEN = -1, -2  # a piece that is not cut, and is or is not to be proved; any other entry is an axis


def cube(variables: int, scale: Fraction) -> Piece:
    return ((-scale, scale),) * variables


def halves(piece: Piece, axis: int) -> list[Piece]:
    low, high = piece[axis]
    middle = (low + high) / 2
    return [(*piece[:axis], ends, *piece[axis + 1 :]) for ends in ((low, middle), (middle, high))]


def share(piece: Piece, whole: Piece) -> Fraction:
    volume = Fraction(1)
    for (low, high), (start, end) in zip(piece, whole, strict=True):
        volume *= (high - low) / (end - start)
    return volume


def written(whole: Piece, marks: dict[Piece, int]) -> list[int]:
    """Each piece's mark, followed by those of its two halves if it is cut."""
    cuts, pending = [], [whole]
    while pending:
        cuts.append(mark := marks[piece := pending.pop()])
        pending += reversed(halves(piece, mark)) if mark >= 0 else ()
    return cuts


def marked(whole: Piece, cuts: Sequence[int]) -> Iterator[tuple[Piece, int]]:
    """Each piece, cut or not, with its mark. A list that ends early raises `IndexError`."""
    marks, pending = list(reversed(cuts)), [whole]
    while pending:
        piece, mark = pending.pop(), marks.pop()
        yield piece, mark
        if not mark < 0:  # a mark that is no number must fail, and never drop its piece
            pending += reversed(halves(piece, mark))


def pieces(whole: Piece, cuts: Sequence[int]) -> Iterator[tuple[Piece, bool]]:
    """Each piece that is not cut, and whether it is to be proved."""
    return ((piece, mark == WHOLE) for piece, mark in marked(whole, cuts) if mark < 0)
