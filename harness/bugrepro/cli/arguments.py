"""Builds the command line's grammar from the flags in workflows/options.py."""

import argparse

from bugrepro.workflows.options import COMMANDS, Command

Parser = argparse.ArgumentParser
_EXIT_CODES = (
    "exit codes: 0 as expected, 1 an unexpected result, 2 a wrong call or a bad file, "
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
        summary = command.__doc__
        own = commands.add_parser(
            name, help=summary, description=summary, epilog=_EXIT_CODES, allow_abbrev=False
        )
        _add_flags(own, command)
    return parser


def options_of(arguments: argparse.Namespace) -> Command:
    command = COMMANDS[arguments.command]
    return command(**{name: getattr(arguments, name) for name in command.flags})


def _add_flags(parser: Parser, command: type[Command]) -> None:
    titles = dict.fromkeys(flag.section for flag in command.flags.values() if flag.section)
    sections = {title: parser.add_argument_group(title) for title in titles}
    exclusive = {}
    for names in {*command.exclusive_sets, command.required} - {()}:
        group = parser.add_mutually_exclusive_group(required=names == command.required)
        exclusive.update(dict.fromkeys(names, group))
    # The usage line can show that flags exclude each other only if they are added in a row.
    for name in sorted(command.flags, key=lambda name: name not in command.required):
        flag = command.flags[name]
        place = exclusive.get(name) or sections.get(flag.section) or parser
        keywords = {**flag.for_argparse(), "help": command.help_of(name)}
        place.add_argument(name if flag.positional else flag.label, **keywords)
