"""Printing results, as Markdown."""

import math
from collections.abc import Iterable, Sequence


def percentile(values: Iterable[float], share: int) -> float:
    ordered = sorted(values)
    return ordered[math.ceil(len(ordered) * share / 100) - 1]


def verdict(value: float, *, least: float = 0, most: float = math.inf) -> str:
    return f"{value:.2f}" + ("" if least <= value <= most else " MISSED")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    print("", *("| " + " | ".join(map(str, line)) + " |" for line in lines), sep="\n", flush=True)
