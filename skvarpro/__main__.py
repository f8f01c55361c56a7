"""`python -m skvarpro` is the `skvarpro` command."""

from skvarpro.cli import main

if __name__ == "__main__":
    main()
