"""Run a benchmark, and write its rows, table and plot."""

import argparse
import sys
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from benchmarks import datasets, report
from benchmarks.contenders import OURS
from benchmarks.race import Race
from benchmarks.suites import SUITES
from benchmarks.worker import Worker


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--data", type=Path, help="folder of NAME.npz files with the real data")
    parser.add_argument("--adelie", help="a Python interpreter that has adelie")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="rerun just these data sets")
    parser.add_argument("--layout", choices=("rows", "columns"), default="rows",
                        help="C order and CSR, or Fortran order and CSC")  # fmt: skip
    parser.add_argument("--threads", type=int, default=1, help="BLAS threads; 0 for the default")
    parser.add_argument("--limit", type=float, default=20, help="seconds before a peer is stopped")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    suite, out = SUITES[arguments.suite], arguments.out
    out.mkdir(parents=True, exist_ok=True)
    interpreters = {OURS: sys.executable, "adelie": arguments.adelie}
    workers = {name: Worker(path, arguments.threads) for name, path in interpreters.items() if path}
    race = Race(
        workers, arguments.limit, out / f"tolerances-{suite.calibration or suite.kind}.json"
    )
    stem = out / f"{arguments.suite}-{arguments.layout}-{arguments.threads}"
    table_file = stem.with_suffix(".csv")
    results = {}
    if arguments.only and table_file.exists():
        results = dict(list(pd.read_csv(table_file).groupby("dataset")))

    for name in (progress := tqdm(arguments.only or suite.datasets)):
        progress.set_description(name)
        if data := datasets.load(name, arguments.data, arguments.layout):
            rows = []
            for case in suite.cases(name, *data):
                if suite.tuned:
                    rows += race.at_equal_accuracy(suite.kind, case, suite.calibration)
                else:
                    rows += race.at_defaults(suite.kind, case)
            results[name] = pd.DataFrame(rows)
            frame = pd.concat(results[name] for name in suite.datasets if name in results)
            frame.to_csv(table_file, index=False)

    table = report.speedup_table(frame) if suite.tuned else report.time_table(frame)
    print(table)
    stem.with_suffix(".md").write_text(table + "\n", encoding="utf-8")
    report.plot(frame, arguments.suite).savefig(stem.with_suffix(".png"), dpi=130)


if __name__ == "__main__":
    main()
