"""Benchmarks that print one table each: their timer and their command line."""

import argparse
from pathlib import Path
from time import perf_counter, process_time


def timed(function, repeats=3, budget=3.0):
    """Return a result and the least processor time of a few calls. Run this on one thread."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        start = process_time()
        result = function()
        times.append(process_time() - start)
    return result, min(times)


def clocked(function, *arguments, **options):
    """Return the result and the wall time of one call."""
    start = perf_counter()
    return function(*arguments, **options), perf_counter() - start


def duration(seconds):
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def main(tables):
    """Each table is a function of the data folder that yields its header, then its rows."""
    by_name = {table.__name__: table for table in tables}
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="+", choices=by_name)
    parser.add_argument("--data", type=Path, help="the folder with the real data")
    arguments = parser.parse_args()
    for name in arguments.tables:
        for index, row in enumerate(by_name[name](arguments.data)):
            for line in [row] if index else [row, ["---"] * len(row)]:
                print(f"| {' | '.join(map(str, line))} |", flush=True)
        print()
