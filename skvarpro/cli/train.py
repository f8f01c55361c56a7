"""Train a network on sharp photographs, with simulated blur and noise."""

from argparse import ArgumentParser, Namespace
from math import inf
from pathlib import Path

from skvarpro._atomic import replacing
from skvarpro._checks import check_count, check_number, check_positive
from skvarpro._typing import Array
from skvarpro.cli import kernels
from skvarpro.cli.files import SUFFIXES, ImageFile
from skvarpro.core.operators.blur import centered_kernel, normalized_kernel

_DEFAULT_MINUTES = 60


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("photos", type=Path, metavar="FOLDER", help="sharp photographs")
    add("output", type=Path, metavar="OUT", help="the weight file; OUT.checkpoint resumes a run")
    add("--validation", type=Path, metavar="FOLDER", help="photographs that pick the best weights")
    add("--kernel", help=f"{kernels.HELP}; by default all kinds")
    add("--noise", type=float, nargs="+", metavar="LEVEL",
        help="a level or a range of white noise; by default all kinds")  # fmt: skip
    add("--weights", help="'pretrained' or a file to start from; by default start afresh")
    add("--minutes", type=float, help=f"the time budget; {_DEFAULT_MINUTES} without --steps")
    add("--steps", type=int, help="the budget in batches")
    add("--schedule", default="end_to_end", help="end_to_end, or layerwise as published")
    add("--batch-size", type=int, default=8)
    add("--crop", type=int, default=64, help="the side of the training crops")
    add("--learning-rate", type=float, help="0.01 afresh, and otherwise 0.001")
    add("--workers", type=int, default=0, help="processes that make batches, for a GPU")
    add("--seed", type=int, default=0)


def _read_photos(folder: Path) -> list[Array]:
    paths = sorted(path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES)
    if not paths:
        raise ValueError(f"{folder} must hold image files, but none ends in one of {SUFFIXES}.")
    return [ImageFile(path).rgb8() for path in paths]


def _blur_and_noise(arguments: Namespace) -> tuple[Array | None, tuple[float, float] | None]:
    kernel, levels = None, [check_number(level, "--noise", 1) for level in arguments.noise or []]
    if len(levels) > 2:
        raise ValueError(f"--noise must be one level or two, got {levels}.")
    if arguments.kernel:
        kernel = centered_kernel(normalized_kernel(kernels.parse_kernel(arguments.kernel)))
    if arguments.architecture == "paper" and (kernel is None or not levels):
        raise ValueError("--architecture paper learns one blur: give --kernel and --noise.")
    if arguments.crop < (least := 32 if kernel is None else max(32, 2 * max(kernel.shape))):
        raise ValueError(f"--crop must be at least {least} for this blur, got {arguments.crop}.")
    return kernel, (min(levels), max(levels)) if levels else None


def run(arguments: Namespace) -> None:
    from skvarpro import unrolled

    kernel, noise = _blur_and_noise(arguments)
    steps, minutes, seed = arguments.steps, arguments.minutes, arguments.seed
    if minutes is None and steps is None:
        minutes = _DEFAULT_MINUTES
    checkpoint = arguments.output.with_name(f"{arguments.output.name}.checkpoint")
    rate = (
        unrolled.default_rate(arguments.weights)
        if arguments.learning_rate is None
        else arguments.learning_rate
    )
    plan = unrolled.Plan(
        inf if steps is None else check_count(steps, "--steps"),
        inf if minutes is None else 60 * check_positive(minutes, "--minutes"),
        check_positive(rate, "--learning-rate"),
        arguments.schedule,
        checkpoint,
        int(check_number(arguments.workers, "--workers")),
        not arguments.quiet,
    )
    device = unrolled.check_device(arguments.device)
    start = unrolled.find_weights(arguments.architecture, arguments.weights, seed)
    with replacing(arguments.output) as draft:
        batches = unrolled.SimulatedBatches(
            photos=_read_photos(arguments.photos),
            kernel=kernel,
            noise=noise,
            size=check_count(arguments.batch_size, "--batch-size"),
            side=arguments.crop,
            seed=int(check_number(seed, "--seed")),
        )
        held_out = _read_photos(arguments.validation) if arguments.validation else []
        weights, validations = unrolled.train_on_photos(start, batches, held_out, plan, device)
        weights.halved().save(draft, validations=validations)
    checkpoint.unlink()
    if not arguments.quiet:
        for step, loss in validations if held_out else []:
            print(f"Step {step}: validation loss {loss:.5f}")
        print(f"Wrote {arguments.output} after {validations[-1][0]} steps.")
