"""Builds a large and a small data set, and measures `conversas serve` on them. docs/performance.md has the method."""

import argparse
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import reading, writing
from benchmarks.hub import Hub

_PARTS = ["reading", "writing", "memory"]
_SMALLEST = 150


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--conversations", type=int, default=500_000, help="each has ten messages on average")
    parser.add_argument("--samples", type=int, default=60, help="of each page")
    parser.add_argument("--messages", type=int, default=100_000, help="for memory; a rate takes a fiftieth")
    parser.add_argument("--only", choices=_PARTS, nargs="+", default=_PARTS)
    parser.add_argument("--keep", type=Path, help="a folder in which the data stays for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="conversas-benchmark-", dir="/var/tmp") as temporary:
        folder = options.keep or Path(temporary)
        folder.mkdir(exist_ok=True)
        folder.chmod(0o711)  # Under root, the database runs as another user.
        small, large, started = Hub(folder / "small"), Hub(folder / "large"), time.monotonic()
        with ThreadPoolExecutor() as threads:
            sizes = [max(options.conversations // 100, _SMALLEST), max(options.conversations, _SMALLEST)]
            list(threads.map(Hub.fill, [small, large], sizes))
        print(
            f"{large.facts['size']}, and {small.facts['size']}: ready in {time.monotonic() - started:.0f} s."
        )
        print(f"{os.cpu_count()} cores.", flush=True)
        with large:
            if "reading" in options.only:
                with small:
                    reading.measure(small, large, options.samples)
            if "writing" in options.only:
                writing.measure_rates(large, max(options.messages // 50, 2), options.samples)
            if "memory" in options.only:
                writing.measure_memory(large, options.messages)


main()
