"""The rules of a race: we run at our defaults, each peer at its loosest sufficient tolerance."""

import json
from math import inf

import numpy as np

from benchmarks.contenders import OURS, contenders_of

ACCURACY = 1e-6
PATIENCE = 0.5
# A peer this many times slower than the best so far cannot matter to the result.
HOPELESS = 1.5


class Race:
    """Runs cases. The tolerances that it finds are kept in a file, since finding them is slow."""

    def __init__(self, workers, limit, tolerance_file):
        self.workers, self.limit, self.tolerance_file = workers, limit, tolerance_file
        self.optima = {}
        self.known = json.loads(tolerance_file.read_text()) if tolerance_file.exists() else {}

    def _run(self, kind, name, *arguments):
        return self.workers.get(name, self.workers[OURS]).run(kind, name, *arguments)

    def _peers(self, kind):
        names = [name for name in contenders_of(kind) if name != OURS]
        return [name for name in names if name != "adelie" or name in self.workers]

    def _optimum(self, kind, case):
        key = kind, case.dataset, case.label
        if key not in self.optima:
            self.optima[key] = self._run(kind, OURS, case, {"tol": 1e-9}, None).objectives
        return self.optima[key]

    def _search(self, kind, name, case, optimum, limit):
        """Return the loosest accurate tolerance, or else the one that ran out of time."""

        def attempt(tol):
            run = self._run(kind, name, case, {"tol": tol}, limit)
            return run, _error(run, optimum) <= ACCURACY

        if getattr(contenders_of(kind)[name], "has_no_tolerance", False):
            run, accurate = attempt(1.0)
            return (1.0 if accurate or run.timed_out else None), (run.seconds if accurate else inf)
        for digits in range(1, 19):
            run, accurate = attempt(tol := 10.0**-digits)
            if accurate:
                while tol < 100 and attempt(3 * tol)[1]:  # some tolerances are absolute
                    tol *= 3
                return tol, run.seconds
            if run.timed_out or run.seconds is None:
                return (tol if run.timed_out else None), inf
        return None, inf

    def tolerances(self, kind, case):
        """Return each peer's tolerance, or None if it has none; the fastest peer comes first."""
        found = self.known.setdefault(f"{kind} {case.dataset} {case.label}", {})
        if missing := [name for name in self._peers(kind) if name not in found]:
            optimum = self._optimum(kind, case)
            for name in missing:
                best = min((seconds for _, seconds in found.values()), default=inf)
                limit = min(self.limit, HOPELESS * best + 0.2)
                found[name] = self._search(kind, name, case, optimum, limit)
            self.tolerance_file.write_text(json.dumps(self.known, indent=1))
        ranked = sorted(self._peers(kind), key=lambda name: found[name][1])
        return {name: found[name] for name in ranked}

    def at_equal_accuracy(self, kind, case, calibration_kind=None):
        """Yield a row for each contender."""
        tolerances = self.tolerances(calibration_kind or kind, case.calibration or case)
        runs = {OURS: self._run(kind, OURS, case, {}, None, PATIENCE)}
        limit = self.limit
        for name, (tol, seconds) in tolerances.items():
            # A peer that ran out of time in the search is timed only while none has finished.
            if tol is not None and (seconds < inf or limit == self.limit):
                run = self._run(kind, name, case, {"tol": tol}, limit, PATIENCE)
                runs[name] = run._replace(timed_out=run.timed_out or seconds == inf)
                if not runs[name].timed_out:
                    limit = min(limit, HOPELESS * (run.seconds or inf) + 0.2)
        return self._rows(kind, case, runs)

    def at_defaults(self, kind, case):
        """Yield a row for each contender, with none tuned."""
        runs = {OURS: self._run(kind, OURS, case, {}, None, PATIENCE)}
        for name in self._peers(kind):
            runs[name] = self._run(kind, name, case, {}, self.limit, PATIENCE)
        return self._rows(kind, case, runs)

    def _rows(self, kind, case, runs):
        judged = [run.objectives for run in runs.values() if run.objectives is not None]
        # The optimum is the best that anyone reached, so that a peer can show us wrong.
        optimum = np.fmin.reduce([*judged, self._optimum(kind, case)]) if judged else None
        for name, run in runs.items():
            if run.seconds is not None:
                yield {
                    "dataset": case.dataset,
                    "case": case.label,
                    "contender": name,
                    "seconds": run.seconds,
                    "timed_out": run.timed_out,
                    "error": _error(run, optimum),
                }


def _error(run, optimum):
    """Return the largest relative excess of the objective."""
    return np.nan if run.objectives is None else float(np.max(run.objectives / optimum - 1))
