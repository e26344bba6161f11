"""The `repro` command."""

import atexit
import gc
import sys
from collections.abc import Sequence

from bugrepro.cli.arguments import Parser, make_parser


def main(arguments: Sequence[str] | None = None) -> int:
    # Syntax trees and lists of files are millions of objects, which each collection walks.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    parser = make_parser()
    words = sys.argv[1:] if arguments is None else list(arguments)
    if words[:1] != ["verify"] or "--bisect" not in words:
        return _run(parser, words)
    # To `git bisect run`, 2 would mean that the commit is bad.
    try:
        code = _run(parser, words)
    except SystemExit as refusal:
        code = int(refusal.code or 0)
    return 125 if code == 2 else code


def _run(parser: Parser, words: list[str]) -> int:
    options = parser.parse_args(words)
    if options.version:
        from importlib.metadata import version

        print(f"bugrepro {version('bugrepro')}")
        return 0
    if not options.command:
        parser.print_help(sys.stderr)
        return 2
    # Imported only now, so that --help is quick.
    from bugrepro.cli.invocation import invoke

    return invoke(options)
