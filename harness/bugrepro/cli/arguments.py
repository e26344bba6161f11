"""Builds the command line's grammar from the flags in workflows/options.py."""

import argparse

from bugrepro.cli.introductions import INTRODUCTIONS
from bugrepro.workflows.options import COMMANDS, Command

Parser = argparse.ArgumentParser
_USUAL, _OTHER = "usual flags", "other flags"
_EXIT_CODES = (
    "exit codes: 0 as expected, 1 an unexpected result, 2 a wrong call or a bad\nfile, "
    "125 no answer, 130 interrupted"
)


def make_parser() -> Parser:
    parser = Parser(
        prog="repro",
        description="Reproduce, bisect and verify reported bugs on real releases.",
        epilog=_EXIT_CODES,
    )
    parser.add_argument("--version", action="store_true", help="show the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, command in COMMANDS.items():
        usual, *examples = INTRODUCTIONS[name]
        lines = "".join(f"\n  repro {name} {each}" for each in examples)
        own = commands.add_parser(
            name,
            prog=f"repro {name}",
            help=command.__doc__,
            usage=_usage(command),
            description=f"{command.__doc__}\n\nexamples:{lines}",
            epilog=_EXIT_CODES,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
            add_help=False,
        )
        _add_flags(own, command, usual.split())
    return parser


def options_of(arguments: argparse.Namespace) -> Command:
    command = COMMANDS[arguments.command]
    return command(**{name: getattr(arguments, name) for name in command.flags})


def _usage(command: type[Command]) -> str:
    words = [
        {"*": "[{}...]", "+": "{}...", "?": "[{}]"}.get(
            str(getattr(flag, "count", 1)), "{}"
        ).format(flag.metavar or "|".join(getattr(flag, "choices", ())))
        for flag in command.flags.values()
        if flag.positional
    ]
    required = " | ".join(command.flags[name].label for name in command.required)
    return " ".join(["%(prog)s", *words, *([f"({required})"] if required else []), "[flags]"])


def _add_flags(parser: Parser, command: type[Command], usual: list[str]) -> None:
    titles = dict.fromkeys([_USUAL, _OTHER, *(flag.section for flag in command.flags.values())])
    sections = {title: parser.add_argument_group(title) for title in titles if title}
    for name in dict.fromkeys([*usual, *command.flags]):
        flag = command.flags[name]
        place = (
            parser
            if flag.positional
            else sections[_USUAL if name in usual else flag.section or _OTHER]
        )
        keywords = {**flag.for_argparse(), "help": command.help_of(name)}
        place.add_argument(name if flag.positional else flag.label, **keywords)
    sections[_OTHER].add_argument("-h", "--help", action="help", help="show this")
