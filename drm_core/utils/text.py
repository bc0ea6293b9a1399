"""Lists in messages."""

from collections.abc import Sequence

_MAX_LISTED = 12


def format_list(items: Sequence[object]) -> str:
    listed, rest = ", ".join(map(str, items[:_MAX_LISTED])), len(items) - _MAX_LISTED
    return f"{listed} and {rest:,} more" if rest > 0 else listed
