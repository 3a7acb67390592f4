"""The command line's grammar."""

import argparse
from typing import NoReturn

import gluonlike
from gluonlike.cli import (
    check,
    classify,
    detect,
    export,
    generate,
    info,
    inspect,
    list_models,
    quantize,
    run,
    train_lm,
)

_COMMANDS = {
    "train-lm": train_lm,
    "generate": generate,
    "classify": classify,
    "detect": detect,
    "quantize": quantize,
    "export": export,
    "models": list_models,
    "run": run,
    "inspect": inspect,
    "info": info,
    "check": check,
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"gluonlike: error: {message.removesuffix('.')}. See `{self.prog} --help`.\n")


def build_parser() -> argparse.ArgumentParser:
    """A parser whose result has the chosen command as `run`, and its `flags` by their destinations."""
    parser = _Parser(
        prog="gluonlike",
        description="Run MXNet programs, classify images, detect objects, and train and use language models.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"gluonlike {gluonlike.__version__}")
    commands = parser.add_subparsers(title="commands", required=True)
    for name, module in _COMMANDS.items():
        command = commands.add_parser(
            name,
            help=module.SUMMARY,
            description=module.SUMMARY,
            epilog=f"example:\n  {module.EXAMPLE}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        module.add_arguments(command)
        flags = {each.dest: each.option_strings[0] for each in command._actions if each.option_strings}
        command.set_defaults(run=module.run, flags=flags)
    return parser
