"""Runs contenders in a process of their own, under any interpreter and with a time limit."""

import multiprocessing
import os
import pickle
import subprocess
import sys
import warnings
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from benchmarks.contenders import contenders_of

_LONG_RUN = 10


class Run(NamedTuple):
    """The best time of some repeats and the judge's objectives, or None for each.

    If it `timed_out`, the time is only a lower bound.
    """

    seconds: float | None
    objectives: object
    timed_out: bool = False


class Worker:
    """The parent's end of a worker process."""

    def __init__(self, python, threads):
        limits = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
        self.process = subprocess.Popen(
            [python, "-c", "from benchmarks.worker import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=Path(__file__).parents[1],
            env=os.environ | (dict.fromkeys(limits, str(threads)) if threads else {}),
        )
        self.case = None

    def run(self, kind, name, case, options, limit, patience=0.0):
        """Run a contender for at most `limit` seconds; repeat it for about `patience` seconds."""
        request = kind, name, None if case is self.case else case, options, limit, patience
        self.case = case
        pickle.dump(request, self.process.stdin, protocol=4)
        self.process.stdin.flush()
        return pickle.load(self.process.stdout)


def _time(contender, case, options, patience, pipe):
    times = []
    # A first run may have compiled what the miniature did not, so only a long one stands alone.
    while (
        sum(times) <= (_LONG_RUN if patience and len(times) == 1 else patience) and len(times) < 100
    ):
        start = perf_counter()
        coefs = contender(case, **options)
        times.append(perf_counter() - start)
        if len(times) == 1:
            pipe.send("finished")
    if coefs is None:
        pipe.send(Run(None, None))
    else:
        pipe.send(
            Run(min(times), case.objectives(coefs) if len(coefs) == len(case.alphas) else None)
        )


def _run(contender, case, options, limit, patience):
    contender(case.miniature())  # imports and compiles here, where the fork inherits both
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(
        target=_time, args=(contender, case, options, patience, sender)
    )
    child.start()
    sender.close()
    try:
        if not receiver.poll(limit):
            return Run(limit, None, timed_out=True)
        receiver.recv()
        return receiver.recv()
    except EOFError:  # it crashed, and has said why
        return Run(None, None)
    finally:
        child.kill()
        child.join()


def serve():
    """Answer the parent's requests until it closes the pipe."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # peers print
    warnings.simplefilter("ignore")
    case = None
    while sys.stdin.buffer.peek(1):
        kind, name, new_case, *arguments = pickle.load(sys.stdin.buffer)
        case = new_case or case
        pickle.dump(_run(contenders_of(kind)[name], case, *arguments), answers, protocol=4)
        answers.flush()
