"""The `segscore` command.

Options may stand before or after the paths. Several values are separated by spaces, as in `--labels 1 2`, and decimals
have a point. Results go to standard output, and progress and findings to standard error. The exit status is:

- 0: done. A missed structure is a result, and no error.
- 1: done, but some case could not be scored, `check` found something that `evaluate` would refuse, or `selftest`
  failed.
- 2: the input or the usage was refused. In Python this is `segscore.InputError`.
- 3: a QA limit was broken, or `trend` found a change to review.
- 130: interrupted. 141: standard output was closed early.
"""

import errno
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from cyclopts import App, CycloptsError, Parameter

from segscore.api.declare import Heading
from segscore.base import systems
from segscore.base.errors import InputError
from segscore.base.option_words import as_flags
from segscore.base.version import __version__
from segscore.cli.options import GROUPS
from segscore.cli.output import REFUSED, say
from segscore.cli.usage import explained, parsed
from segscore.cli.windows_words import as_a_shell_would

COMMANDS = ("evaluate", "check", "explain", "compare", "raters", "qa", "trend", "report", "export", "demo", "selftest")
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports these signals


def app_for(words: Sequence[str]) -> App:
    """Only the command that is asked for is loaded, or all if none is."""
    app = App(
        name="segscore",
        help="How good a segmentation is, where it is wrong, and whether one method beats another.",
        version=__version__,
        help_format="plaintext",
        group_parameters=GROUPS[Heading.COMMON],
        default_parameter=Parameter(negative=(), consume_multiple=1),
    )
    wanted = words[:1] if words and words[0] in COMMANDS else COMMANDS
    for position, name in enumerate(wanted):
        app.command(getattr(import_module(f"segscore.cli.{name}"), name), name=name, sort_key=position)
    return app


def run(words: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    try:
        status = int(parsed(app_for(words), words)() or 0)
        sys.stdout.flush()
        return status
    except CycloptsError as error:
        say(f"segscore: {explained(error, words)}")
        return REFUSED
    except InputError as error:
        say(f"segscore: {as_flags(error.text)}")
        return REFUSED
    except OSError as error:
        if _is_closed_pipe(error):  # the reader, such as `head`, has seen enough
            _drop_output()
            return PIPE_CLOSED  # never 0, which a script would take for a passed gate
        if error.errno == errno.ENOSPC:
            _drop_output()
        cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error
        say(f"segscore: {cause}. Put that right, then run the same command again.")
        return REFUSED
    except MemoryError:
        say("segscore: Out of memory. Lower --jobs, or score fewer structures; a run with a folder resumes.")
        return REFUSED
    except KeyboardInterrupt:
        say("Interrupted. If the run has a folder, the same command resumes it.")
        return INTERRUPTED


def _is_closed_pipe(error: OSError) -> bool:
    """Windows calls it an invalid argument."""
    if systems.is_windows() and error.errno == errno.EINVAL:
        return error.filename is None
    return isinstance(error, BrokenPipeError)


def _drop_output() -> None:
    """Python would try to write it once more on leaving, and print an error."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main() -> None:
    # A redirected stream on Windows has a code page that cannot hold every name, and other line endings.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")  # type: ignore[union-attr]
    # Loading Numba makes a great many objects that never die. Searching them for cycles is wasted time.
    gc.set_threshold(100_000)
    status = run(as_a_shell_would(sys.argv[1:]) if systems.is_windows() else sys.argv[1:])
    gc.freeze()
    sys.exit(status)
