"""The `skvarpro` command."""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence


def main(argv: Sequence[str] | None = None) -> None:
    """Run a subcommand, and report a user's mistake in one line."""
    try:
        import skvarpro.unrolled  # noqa: F401  # says how to install the extra
        from skvarpro.cli import deblur, train

        parser = ArgumentParser(prog="skvarpro", description="Deblur photographs.")
        commands = parser.add_subparsers(required=True, metavar="COMMAND")
        for name, module in ("deblur", deblur), ("train", train):
            command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
            module.configure(command)
            command.add_argument("--architecture", choices=("fast", "paper"), default="fast")
            command.add_argument("--device", default="cpu", help="where torch computes")
            command.add_argument("--quiet", action="store_true", help="show no progress")
            command.set_defaults(run=module.run)
        arguments = parser.parse_args(argv)
        arguments.run(arguments)
    except (ImportError, OSError, ValueError) as error:
        sys.exit(f"skvarpro: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
