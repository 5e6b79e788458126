"""Shares, as every result gives them."""


def percent(part: float, whole: int) -> float | None:
    """None if there is nothing to take a share of."""
    return 100 * part / whole if whole else None
