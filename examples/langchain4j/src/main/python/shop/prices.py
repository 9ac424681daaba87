"""What an order costs, in cents."""

UNIT_PRICE = 250
BULK = 10


def discount(count: int) -> int:
    """Returns the percentage off. Orders of ten or more get some."""
    return 20 if count > BULK else 0


def total(count: int) -> int:
    return count * UNIT_PRICE * (100 - discount(count)) // 100
