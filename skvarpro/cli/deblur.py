"""Remove a known blur from an image file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from skvarpro._atomic import replacing
from skvarpro.cli import kernels
from skvarpro.cli.files import ImageFile
from skvarpro.core.operators.blur import BOUNDARIES
from skvarpro.imaging import IRestNetDeblur


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="IN", help="the blurred image")
    add("output", type=Path, metavar="OUT", help="a PNG, TIFF, JPEG or WebP file to write")
    add("--kernel", required=True, help=kernels.HELP)
    add("--noise-level", type=float, help="its deviation, with white at 1; estimated by default")
    add("--data-range", type=float, help="the value of white, such as 4095 for 12-bit data")
    add("--boundary", choices=BOUNDARIES, default="open")
    add("--weights", default="pretrained", help="a file from `skvarpro train`")
    add("--tile-size", type=int, help="the side of the pieces in which a large image is restored")


def run(arguments: Namespace) -> None:
    source = ImageFile(arguments.input)
    source.check_writable_as(arguments.output)
    pixels = source.pixels
    white = arguments.data_range
    if white is None and pixels.dtype.kind == "u":
        white = np.iinfo(pixels.dtype).max
    model = IRestNetDeblur(
        kernels.parse_kernel(arguments.kernel),
        architecture=arguments.architecture,
        weights=arguments.weights,
        noise_level=arguments.noise_level,
        boundary=arguments.boundary,
        tile_size="auto" if arguments.tile_size is None else arguments.tile_size,
        device=arguments.device,
        data_range=white,
        verbose=not arguments.quiet,
    )
    with replacing(arguments.output) as draft:
        source.write_like(draft, model.predict(pixels.astype(np.float32)))
