"""Arithmetic, strings and a dictionary."""


def count() -> int:
    counts: dict[str, int] = {}
    for i in range(50_000):
        key = f"k{i * 31 % 1009}"
        counts[key] = counts.get(key, 0) + i
    return counts["k7"]


count()
