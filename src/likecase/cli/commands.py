"""The program. Each command imports what it needs, so that the help is quick."""

import io
import logging
import os
import re
import sys
import warnings
from typing import Annotated

from typer import Exit, Option, Typer

from likecase.cli import audit, evaluate, manage, search, serve, show, tables, topics
from likecase.cli.options import FAILED, INTERRUPTED, WRONG_USAGE
from likecase.errors import LikecaseError, UsageError
from likecase.progress import notify

app = Typer(
    help="Show it an image, get the most similar earlier cases and their diagnoses.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # They would print local variables, and so headers.
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"likecase {version('likecase')}")
        raise Exit


@app.callback()
def _options(
    _: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


for _command in (
    manage.index,
    search.search,
    show.show,
    serve.serve,
    evaluate.evaluate,
    manage.label,
    manage.undo,
    manage.remove,
    manage.refit,
    manage.info,
    audit.audit,
    audit.duplicates,
    audit.split,
    manage.export,
    manage.check,
    evaluate.sweep,
    evaluate.reproduce,
    search.blobs,
    search.demo,
):
    app.command()(_command)
app.add_typer(topics.app, name="topic")


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a progress bar puts its own stream there.
        print(tables.printable(record.getMessage()), file=sys.stderr)


def main() -> None:
    # What libraries warn of in a file is no help to its owner, and may quote its header.
    warnings.simplefilter("ignore")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    logging.getLogger().handlers = [logging.NullHandler()]
    logging.getLogger("likecase").handlers = [_Stderr()]
    # Scanners name slices by their position, as in -115.dcm, and no option starts with a digit.
    arguments = [
        f"./{word}" if re.match(r"-\d", word) and os.path.exists(word) else word
        for word in sys.argv[1:]
    ]
    try:
        app(arguments, prog_name="likecase")
    except SystemExit as stop:
        if stop.code == INTERRUPTED:
            notify("Interrupted. What was finished is kept, and the same command goes on from it.")
        raise
    except LikecaseError as error:
        notify(str(error))
        sys.exit(WRONG_USAGE if isinstance(error, UsageError) else FAILED)
    except OSError as error:
        notify(f"{error.filename or 'The output'} cannot be used: {error.strerror or error}.")
        sys.exit(FAILED)
