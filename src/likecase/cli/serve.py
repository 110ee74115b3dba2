"""The command that serves the reading-room page and the API."""

import os
import signal
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

import likecase
from likecase.cli.options import Folder
from likecase.progress import counted, notify, quiet
from likecase.web.settings import UPLOAD_MEGABYTES, Settings


def serve(
    folder: Folder,
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="On 127.0.0.1; 0 takes any free one.")
    ] = 8765,
    viewer: Annotated[
        str | None, Option(metavar="LINK", help="Your own viewer's link, with {study_uid} in it.")
    ] = None,
    public_url: Annotated[
        str | None, Option(metavar="URL", help="The https:// address of a proxy in front of it.")
    ] = None,
    max_upload: Annotated[
        int, Option(metavar="MB", min=1, help="Refuse larger uploads.")
    ] = UPLOAD_MEGABYTES,
    allow_origin: Annotated[
        list[str] | None,
        Option(metavar="URL", help="A site, such as your viewer's, whose pages may call the API."),
    ] = None,
    pacs: Annotated[
        str | None,
        Option(metavar="URL", help="A DICOMweb server whose studies can be searched for by UID."),
    ] = None,
    browser: Annotated[bool, Option(help="From a terminal, open the page.")] = True,
) -> None:
    """Serve the reading-room page and the HTTP API. LIKECASE_TOKEN sets a lasting token."""
    from likecase.web.app import create_app, listen, server

    settings = Settings(
        public_url=public_url,
        viewer=viewer,
        upload_megabytes=max_upload,
        allowed_origins=tuple(allow_origin or ()),
        pacs=pacs,
    )
    if token := os.environ.get("LIKECASE_TOKEN"):
        settings = replace(settings, token=token)
    with likecase.Collection(folder) as collection:
        cases = collection.info()["cases"]
        with listen(port) as listener:
            address = public_url or f"http://127.0.0.1:{listener.getsockname()[1]}"
            link = f"{address.rstrip('/')}/?token={settings.token}"
            notify(f"Serving {counted(cases, 'case')}. Keep this link private; Ctrl-C stops.")
            print(link, flush=True)
            has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & {*os.environ}
            if browser and has_screen and sys.stdout.isatty() and not public_url:
                threading.Thread(target=_open, args=[link], daemon=True).start()
            # uvicorn raises the signal again once it has stopped, and by default that skips all
            # cleaning up, of an upload's folder too.
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            # Notices about one visitor's search are of no use on the terminal.
            with quiet(), suppress(KeyboardInterrupt):
                server(create_app(collection, settings)).run([listener])


def _open(link: str) -> None:
    """Through a private file, since every user of the machine can read a browser's command line."""
    import tempfile
    import webbrowser

    # A sandboxed browser, such as a snap, can read the home folder but not the temporary one.
    with (
        suppress(OSError),
        tempfile.TemporaryDirectory(prefix="likecase-", dir=Path.home()) as made,
    ):
        page = Path(made, "open.html")
        page.write_text(f'<meta http-equiv="refresh" content="0; url={link}">')
        webbrowser.open(page.as_uri())
        time.sleep(30)
