"""Enclosures as short text. An `interval` holds what was proved; `rounded` is true to its last digit."""

import decimal
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal

PAGE_DIGITS = 6
# With fewer digits than this, the two ends say more than a centre and a radius.
_NARROW = 3
_TINY = Decimal("1e-6")


def _context(digits: int, rounding: str) -> Context:
    # Without traps, an exponent past even Decimal's range rounds in the given direction.
    return Context(digits, rounding, decimal.MIN_EMIN, decimal.MAX_EMAX, traps=[])


def _read(lower: str, upper: str) -> tuple[Decimal, Decimal]:
    return (
        _context(len(lower), ROUND_FLOOR).create_decimal(lower),
        _context(len(upper), ROUND_CEILING).create_decimal(upper),
    )


def _text(number: Decimal) -> str:
    if not number.is_finite():
        return str(number).replace("Infinity", "∞")
    number = _context(decimal.MAX_PREC, ROUND_HALF_EVEN).normalize(number)
    return _written(number) if number else "0"


def _written(number: Decimal) -> str:
    return f"{number:f}" if -5 < number.adjusted() < 6 else f"{number:e}".replace("e+", "e")


def _agreeing_digits(low: Decimal, high: Decimal) -> int:
    """⌊−log₁₀(width / smallest magnitude)⌋, never overstated, or 0."""
    if not (low.is_finite() and high.is_finite()) or low <= 0 <= high:
        return 0
    width = _context(20, ROUND_CEILING).subtract(high, low)
    ratio = _context(20, ROUND_FLOOR).divide(min(low.copy_abs(), high.copy_abs()), width)
    return max(0, ratio.adjusted())


def digits_achieved(lower: str, upper: str) -> int | None:
    """The significant digits to which the bounds agree, or None if they are equal."""
    low, high = _read(lower, upper)
    return None if low == high else _agreeing_digits(low, high)


def contains_zero(lower: str, upper: str) -> bool:
    low, high = _read(lower, upper)
    return low <= 0 <= high


def interval(lower: str, upper: str, digits: int) -> str:
    """`x` if that is the exact value, else `centre ± radius` or `[lower, upper]`, to at most `digits`."""
    low, high = _read(lower, upper)
    if low != high:
        agreeing = _agreeing_digits(low, high)
        if agreeing < _NARROW:
            return _wide(low, high)
        digits = min(digits, agreeing)
    centre = _centre(low, high, digits)
    return _text(centre) if low == centre == high else f"{_text(centre)} ± {_radius(centre, low, high)}"


def rounded(lower: str, upper: str, digits: int = PAGE_DIGITS) -> str:
    """One number, within a unit of its last digit, or the interval if the bounds fix fewer digits.

    Only an exact value drops its trailing zeros.
    """
    low, high = _read(lower, upper)
    if low != high and _agreeing_digits(low, high) < digits:
        return interval(lower, upper, digits)
    if low == Decimal("inf"):
        return "infinite"
    centre = _centre(low, high, digits)
    if low == centre == high:
        return _text(centre)
    last = Decimal((0, (1,), centre.adjusted() - digits + 1))
    return _written(_context(digits, ROUND_HALF_EVEN).quantize(centre, last))


def as_given(entry: float | str) -> str:
    """An entry of the input. A fraction or an expression stays as it is."""
    text = str(entry)
    return rounded(text, text) if _read(text, text)[0].is_finite() else text


def _centre(low: Decimal, high: Decimal, digits: int) -> Decimal:
    nearest = _context(digits + 3, ROUND_HALF_EVEN)
    middle = nearest.add(nearest.divide(low, 2), nearest.divide(high, 2))
    return _context(digits, ROUND_HALF_EVEN).plus(middle)


def _radius(centre: Decimal, low: Decimal, high: Decimal) -> str:
    up = _context(1, ROUND_CEILING)
    return _text(max(up.subtract(high, centre), up.subtract(centre, low)))


def _wide(low: Decimal, high: Decimal) -> str:
    if _TINY.copy_negate() < low < 0 < high < _TINY:
        return f"0 ± {_radius(Decimal(0), low, high)}"
    down, up = _context(_NARROW + 1, ROUND_FLOOR), _context(_NARROW + 1, ROUND_CEILING)
    return f"[{_text(down.plus(low))}, {_text(up.plus(high))}]"
