"""The `repro` command."""

import sys
from collections.abc import Sequence

from bugrepro.arguments import make_parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = make_parser()
    options = parser.parse_args(arguments)
    if options.version:
        from importlib.metadata import version

        print(f"bugrepro {version('bugrepro')}")
        return 0
    if not options.command:
        parser.print_help(sys.stderr)
        return 2
    # Imported only now, so that --help is quick.
    from bugrepro.invocation import invoke

    return invoke(options)
