"""The `minrisk` command: finds the subcommands, and turns every way of stopping into an exit code."""

import errno
import gc
import io
import os
import pkgutil
import signal
import sys
import warnings
from importlib import import_module

import click

import minrisk
from minrisk._cli import commands
from minrisk._core.errors import MinriskError, MinriskWarning, on_the_command_line
from minrisk._core.guard import guarded
from minrisk._core.offered import offering_its_own
lazy from minrisk._cli.output import show_warning

# Windows reports a write to a closed pipe as an invalid argument.
_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL) if os.name == "nt" else (errno.EPIPE,)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(minrisk.__version__, prog_name="minrisk")
@click.pass_context
def cli(context: click.Context) -> None:
    """Turn a model's predictions into the decisions that cost least.

    \b
    Example:
      minrisk fit scores.csv --label fraud --score risk --cost fp=1,fn=10 --out policy.json
      minrisk apply policy.json new.csv --out decided.csv
    """
    context.with_resource(guarded())
    context.with_resource(on_the_command_line())


for _module in pkgutil.iter_modules(commands.__path__):
    _command = import_module(f"{commands.__name__}.{_module.name}").command
    _command.callback = offering_its_own(_command.callback)
    cli.add_command(_command, _module.name)


def run(arguments: list[str] | None = None) -> int:
    """Run a command line and return its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # spell out the letters that the console lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", MinriskWarning)
            warnings.showwarning = show_warning
            # A pattern such as p_* is for columns, and the readers expand those for files.
            code = cli.main(arguments, "minrisk", standalone_mode=False, windows_expand_args=False)
        sys.stdout.flush()
        return code or 0
    except click.ClickException as error:
        error.show()
        return 2
    except click.Abort, KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (MinriskError, OSError) as error:
        if isinstance(error, OSError) and error.errno in _CLOSED_PIPE and error.filename is None:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
            return 1
        click.echo(f"error: {error}", err=True)
        return 2


def main() -> None:
    # By default SIGTERM ends the process at once. Raising SystemExit lets temporary files be removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    exit_code = run()
    gc.freeze()  # Skip the collections at shutdown, which traverse every object of the imported libraries.
    sys.exit(exit_code)
