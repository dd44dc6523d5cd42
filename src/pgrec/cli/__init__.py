"""The command line. Results go to stdout; progress and messages go to stderr."""

import os
import sys

import typer

from pgrec.cli import (
    access,
    demo,
    distribute,
    evaluate,
    experiments,
    explain,
    export,
    follow,
    install,
    interactions,
    load,
    merge,
    predict,
    publish,
    recommend,
    refresh,
    search,
    server,
    status,
)
from pgrec.cli.options import Db
from pgrec.common.resources import VERSION
from pgrec.common.terminal import print_stderr, run_command_and_exit
from pgrec.common.text import redact_passwords

EXIT_ABORTED = 1
EXIT_USAGE_ERROR = 2

# In the order of `pgrec --help`.
_COMMAND_MODULES = (
    load,
    follow,
    demo,
    interactions,
    merge,
    export,
    recommend,
    predict,
    explain,
    search,
    experiments,
    evaluate,
    publish,
    install,
    refresh,
    status,
    access,
    distribute,
)

app = typer.Typer(
    name="pgrec",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command_module in _COMMAND_MODULES:
    app.add_typer(command_module.app)
app.add_typer(server.app, name="server")


def _show_version(is_requested: bool) -> None:
    if is_requested:
        print(f"pgrec {VERSION}")
        raise typer.Exit


@app.callback()
def _apply_global_options(
    db: Db = None,
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """A movie recommender that runs inside PostgreSQL.

    \b
    Start here:
      pgrec demo
      pgrec load survey.csv
      pgrec recommend Ada
    """
    if db:
        os.environ["PGREC_DB"] = db


def _redact_process_title() -> None:
    """Remove passwords from the process title, which every account on the machine can read."""
    redacted_arguments = [redact_passwords(argument) for argument in sys.argv]
    if redacted_arguments != sys.argv:
        os.environ["SPT_NOENV"] = "1"  # stops setproctitle from overwriting the environment
        from setproctitle import setproctitle

        setproctitle(" ".join(["pgrec", *redacted_arguments[1:]]))


def _print_usage_error(error: typer.TyperException) -> None:
    if error.message.startswith("Usage:"):  # the help text of a group that got no command
        print_stderr(error.message)
        return
    context = getattr(error, "ctx", None)
    command_path = context.command_path if context else "pgrec"
    print_stderr(f"Error: {error.format_message()}")
    print_stderr(f"`{command_path} --help` shows how to use it.")


def _run_command() -> int | None:
    """Run the command in sys.argv, and return its exit code. None means success."""
    try:
        exit_code: int | None = app(standalone_mode=False)
    except typer.TyperException as error:
        _print_usage_error(error)
        return EXIT_USAGE_ERROR
    except typer.Abort:
        print_stderr("Nothing was changed.")
        return EXIT_ABORTED
    return exit_code


def main() -> None:
    _redact_process_title()
    run_command_and_exit(_run_command)
