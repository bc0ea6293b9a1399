"""The formats of numbers and lists that the findings share."""

import math

from drm_core.statistics.contrasts import Estimate


def format_number(value: float, digits: int = 2) -> str:
    """Round to `digits` significant digits, without an exponent and keeping whole numbers."""
    if not math.isfinite(value) or value == 0:
        return f"{value:zg}"
    return f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"


def format_factor(doublings: float) -> str:
    """Format a gain on a log scale as "a factor of 1.4"."""
    factor = 2 ** min(abs(doublings), 100)
    digits = 2 - math.floor(math.log10(factor - 1)) if 1 < factor < 2 else 2
    return f"a factor of {format_number(factor, min(digits, 3) if factor > 1.1 else digits)}"


def format_estimate(estimate: Estimate, unit: str = "", with_p: bool = False) -> str:
    """Return "0.056 BLEU (95 % interval 0.043 to 0.068)", with decimals that suit the interval."""
    value, low, high, p = estimate
    unit = f" {unit}" * bool(unit)
    if not math.isfinite(high - low):
        return format_number(value) + unit
    scale = 2.5 * (high - low) if high - low > 1e-6 * abs(value) else abs(value) or 1
    decimals = max(1 - math.floor(math.log10(scale)), int(scale < 100))

    def format_bound(bound: float) -> str:
        digits = decimals
        while digits < 12 and bound and not round(bound, digits):
            digits += 1  # a bound that prints as zero would hide its side
        return f"{bound:z,.{digits}f}"

    value_text, low_text, high_text = f"{value:z,.{decimals}f}", *map(format_bound, (low, high))
    test = f"; {format_p_value(p)}" * with_p
    return f"{value_text}{unit} (95 % interval {low_text} to {high_text}{test})"


def format_p_value(p: float) -> str:
    return "p undefined" if math.isnan(p) else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def format_sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."
