"""Commands and terminal output. Each command imports what it needs when it runs, so that the others start quickly."""

import gc
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError

from screeline.cli import analysis, query, reuse, scheduling
from screeline.cli.output import printable
from screeline.errors import ScreelineError


def _version() -> str:
    from importlib.metadata import version

    return version("screeline")


def _app() -> App:
    app = App(name="screeline", help="Find the structure of a table, and say how far to trust it.", version=_version)
    runs = App(name="runs", default_command=query.runs)
    runs.command(query.delete_runs, name="delete")
    app.command(runs)
    commands: list[Callable[..., object]] = [analysis.run, analysis.init, analysis.keys, query.sql, query.tables]
    commands += [reuse.report, reuse.export, reuse.apply, reuse.compare, reuse.rerun, scheduling.schedule]
    for command in commands:
        app.command(command)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit code: 2 for a fault in the input, spec or query, and 1 for any other."""
    try:
        return int(_app()(arguments, exit_on_error=False, print_error=False, result_action="return_value") or 0)
    except (ScreelineError, CycloptsError) as fault:
        print("\n".join(map(printable, f"Error: {fault}".splitlines())), file=sys.stderr)
        return fault.exit_code if isinstance(fault, ScreelineError) else 2
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return 130


def program() -> int:
    """`main` as a whole process. What its imports make lives to the end, so collecting garbage there is wasted."""
    gc.set_threshold(2_000_000)
    code = main()
    gc.freeze()
    return code
