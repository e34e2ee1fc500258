"""Reads the command line and hands over to a command."""

from __future__ import annotations

import argparse
import importlib
import sys
from collections.abc import Sequence

from tensorbrook._src.core import build


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tensorbrook", description="TensorFlow's core runtime, in Python."
    )
    parser.add_argument(
        "--version",
        action="version",
        version=f"tensorbrook {build.TENSORBROOK_VERSION} (matches TensorFlow {build.VERSION})",
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    run = add("run", "run a program with `import tensorflow` giving tensorbrook")
    run.add_argument("-m", dest="is_module", action="store_true", help="PROGRAM is a module's name")
    run.add_argument("program", metavar="PROGRAM", help="a script, as Python would be given it")
    run.add_argument("arguments", metavar="ARG", nargs="*", default=[], help="passed on unchanged")
    check = add("check", "list the tf names in scripts and notebooks that are not supported")
    check.add_argument("paths", metavar="PATH", nargs="+", help="a script, a notebook or a folder")
    model_help = "a SavedModel's folder or a frozen graph"
    show = add("show", "print a model's signatures, variables and unsupported ops")
    show.add_argument("model", metavar="MODEL", help=f"a checkpoint, {model_help}")
    predict = add("predict", "run a model on the arrays of an .npz file")
    predict.add_argument("model", metavar="MODEL", help=model_help)
    predict.add_argument("--inputs", required=True, help="an array for each input, by its name")
    predict.add_argument("--outputs", required=True, help="the .npz file to write")
    predict.add_argument("--signature", help="of a SavedModel (default: serving_default)")
    predict.add_argument("--tags", nargs="+", help="of a SavedModel with several graphs")
    predict.add_argument("--fetches", nargs="+", help="of a frozen graph (default: its last nodes)")
    build_c = add("build-c", "build libtensorflow.so and its headers for C, C++ and Go")
    build_c.add_argument("folder", metavar="DIR", help="where to write lib/ and include/")
    add("demo", "train a small network to solve a differential equation")
    add("info", "show versions, CPU features, threads, the compile cache and extras")
    return parser


def _split(argv: list[str]) -> tuple[list[str], list[str]]:
    """Our arguments and those of the program to run, which argparse must not interpret."""
    if argv[:1] == ["run"]:
        for index, argument in enumerate(argv[1:], 2):
            if not argument.startswith("-"):
                return argv[:index], argv[index:]
    return argv, []


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command that `argv` names, and return the exit status."""
    parser = _parser()
    own, passed_on = _split(list(sys.argv[1:] if argv is None else argv))
    options = vars(parser.parse_args(own))
    command = options.pop("command")
    if command is None:
        parser.print_help()
        return 0
    if passed_on:
        options["arguments"] = passed_on
    # Each command loads only what it needs.
    return importlib.import_module(f".{command.replace('-', '_')}", __package__).main(**options)
