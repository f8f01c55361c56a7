"""Each module races one kind of problem through its dict `CONTENDERS`.

A contender maps a case and the options `tol` (none, for its defaults) to coefficients with
alpha on the first axis. It imports its library itself: they live in different environments.
"""

from importlib import import_module

OURS = "skvarpro"


def contenders_of(kind):
    """Return the contenders for one kind of problem, by name."""
    return import_module(f"{__name__}.{kind}").CONTENDERS


def without_tolerance(contender):
    """Mark a contender that has no tolerance to tune."""
    contender.has_no_tolerance = True
    return contender


def unlimited(options, **limits):
    """Add limits that never stop a peer short, unless it runs at its defaults."""
    return {**options, **limits} if options else {}
