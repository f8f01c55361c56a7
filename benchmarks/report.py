"""The table and the plot of a benchmark's rows."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.contenders import OURS
from benchmarks.tables import duration


def speedups(rows):
    """Compare us with the fastest peer of each case. If it timed out, the ratio is a bound."""
    ours = rows[rows.contender == OURS].set_index(["dataset", "case"])
    peers = rows[rows.contender != OURS].sort_values("seconds")
    fastest = peers.groupby(["dataset", "case"]).head(1).set_index(["dataset", "case"])
    joined = ours.join(fastest, rsuffix="_peer", how="inner").loc[
        lambda frame: ours.index.intersection(frame.index)
    ]
    return joined.assign(ratio=joined.seconds_peer / joined.seconds).reset_index()


def _markdown(cells, columns):
    table = cells.pivot(index="dataset", columns=columns, values="text")
    table = table.loc[cells.dataset.unique(), cells[columns].unique()].fillna("")
    lines = [["Data", *table.columns], ["---"] * (table.shape[1] + 1), *table.itertuples()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def speedup_table(rows):
    """Return the speed-ups in Markdown, with our time and the fastest peer's name."""
    cases = speedups(rows)
    cases["text"] = [
        f"> {case.ratio:.1f}× ({duration(case.seconds)})"
        if case.timed_out_peer
        else f"{case.ratio:.1f}× {case.contender_peer} ({duration(case.seconds)})"
        for case in cases.itertuples()
    ]
    summary = f"Geometric mean {np.exp(np.log(cases.ratio).mean()):.1f}×"
    summary += f", least {cases.ratio.min():.1f}×."
    if cases.error.notna().any():
        summary += f" Our largest error is {cases.error.max():.0e}."
    return f"{_markdown(cases, 'case')}\n\n{summary}"


def time_table(rows):
    """Return every contender's time in Markdown, with the error that it reached."""
    text = [
        ("> " if row.timed_out else "")
        + duration(row.seconds)
        + ("" if pd.isna(row.error) else f", {row.error:.0e}")
        for row in rows.itertuples()
    ]
    return _markdown(rows.assign(text=text), "contender")


def plot(rows, title):
    """Return a figure of the speed-ups."""
    cases = speedups(rows)
    names = list(cases.dataset.unique())
    figure = Figure(figsize=(7, 1.6 + 0.27 * len(names)), layout="constrained")
    axes = figure.subplots()
    for (label, part), marker in zip(cases.groupby("case", sort=False), "osD^v", strict=False):
        axes.plot(part.ratio, [names.index(name) for name in part.dataset], marker, label=label)
    axes.axvline(1, color="black", linewidth=1)
    axes.set(xscale="log", xlabel="Time of the fastest peer / our time", title=title)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_yticks(range(len(names)), names)
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    figure.legend(title="α / α_max", loc="outside right upper")
    return figure
