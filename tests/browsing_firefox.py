"""Firefox, driven over its own Marionette protocol. Playwright drives only its patched build."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
PATIENCE = 60
PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
}
CONTROL, ENTER, ESCAPE = "\ue009", "\ue007", "\ue00c"

# These two run in the browser's own window, and stand for the desktop: the page's events are real.
DROP = """
const file = Cc["@mozilla.org/file/local;1"].createInstance(Ci.nsIFile);
file.initWithPath(arguments[0]);
const service = Cc["@mozilla.org/widget/dragservice;1"].getService(Ci.nsIDragService);
service.startDragSessionForTests(window, service.DRAGDROP_ACTION_COPY);
const [session, data] = [service.getCurrentSession(window), new DataTransfer()];
data.mozSetDataAt("application/x-moz-file", file, 0);
session.dataTransfer = data;
const [x, y] = [300, 400];
for (const name of ["dragenter", "dragover", "drop"]) {
  const event = document.createEvent("DragEvent");
  const place = [window.mozInnerScreenX + x, window.mozInnerScreenY + y, x, y];
  event.initDragEvent(name, true, true, window, 0, ...place, 0, 0, 0, 0, 0, null, data);
  windowUtils.dispatchDOMEventViaPresShellForTesting(gBrowser.selectedBrowser, event);
}
session.endDragSession(true);
"""
COPY = """
const tools = Cc["@mozilla.org/image/tools;1"].getService(Ci.imgITools);
const image = tools.decodeImageFromArrayBuffer(new Uint8Array(arguments[0]).buffer, "image/png");
const data = Cc["@mozilla.org/widget/transferable;1"].createInstance(Ci.nsITransferable);
data.init(null);
data.addDataFlavor("application/x-moz-nativeimage");
data.setTransferData("application/x-moz-nativeimage", image);
Services.clipboard.setData(data, null, Services.clipboard.kGlobalClipboard);
gBrowser.selectedBrowser.focus();
"""


def eventually(look, wanted=bool):
    """What `look` gives, once that is as `wanted` or patience has run out."""
    deadline = time.monotonic() + PATIENCE
    while not wanted(found := look()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return found


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.call("WebDriver:NewSession", timeouts={"implicit": 1000 * PATIENCE})

    def call(self, command, **parameters):
        message = json.dumps([0, 0, command, parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        *_, error, result = self._receive()
        assert not error, error
        return result.get("value")

    def run(self, script, *arguments):
        return self.call("WebDriver:ExecuteScript", script=script, args=arguments)

    def expect(self, selector, wanted, part="textContent"):
        """Wait until the elements that match have these texts, or these values of another part."""
        script = f"return [...document.querySelectorAll(arguments[0])].map((one) => one.{part})"
        assert eventually(lambda: self.run(script, selector), wanted.__eq__) == wanted

    def click(self, selector):
        self.call("WebDriver:ElementClick", id=next(iter(self._element(selector).values())))

    def press(self, *keys):
        """Each is a character, or several that are held together."""
        moves = [
            {"type": way, "value": key}
            for held in keys
            for way in ("keyDown", "keyUp")
            for key in held
        ]
        self._perform("key", moves)

    def drag(self, selector, start, end):
        """From and to these offsets from the element's middle."""
        origin = self._element(selector)
        moves = [
            step
            for (x, y), way in ((start, "pointerDown"), (end, "pointerUp"))
            for step in (
                {"type": "pointerMove", "origin": origin, "x": x, "y": y},
                {"type": way, "button": 0},
            )
        ]
        self._perform("pointer", moves)

    def drop(self, path):
        self._run_in_window(DROP, str(path))

    def paste(self, png):
        self._run_in_window(COPY, list(png.read_bytes()))
        self.press(CONTROL + "v")

    def _element(self, selector):
        return self.call("WebDriver:FindElement", using="css selector", value=selector)

    def _perform(self, device, moves):
        sequence = {"type": device, "id": device, "actions": moves}
        self.call("WebDriver:PerformActions", actions=[sequence])

    def _run_in_window(self, script, *arguments):
        self.call("Marionette:SetContext", value="chrome")
        self.run(script, *arguments)
        self.call("Marionette:SetContext", value="content")

    def _receive(self):
        length = b""
        while (byte := self._stream.read(1)).isdigit():
            length += byte
        return json.loads(self._stream.read(int(length)))


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture
def firefox(tmp_path_factory):
    """On a screen of its own, since a headless Firefox has no drag and drop."""
    if not FIREFOX or not shutil.which("Xvfb"):
        pytest.skip("firefox or Xvfb is not on PATH")
    profile = tmp_path_factory.mktemp("firefox")
    lines = (f"user_pref({json.dumps(pair)[1:-1]});\n" for pair in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    flags = ["--marionette", "--remote-allow-system-access", "--no-remote", "--profile", profile]
    with running("Xvfb", "-displayfd", "1", "-nolisten", "tcp", stdout=subprocess.PIPE) as screen:
        display = {"DISPLAY": f":{screen.stdout.readline().strip()}", "MOZ_ENABLE_WAYLAND": "0"}
        with running(FIREFOX, *flags, env=os.environ | display, stdout=subprocess.DEVNULL):
            file = profile / "MarionetteActivePort"
            port = int(eventually(lambda: file.exists() and file.read_text()))
            with (
                socket.create_connection(("127.0.0.1", port), 2 * PATIENCE) as connection,
                connection.makefile("rwb") as stream,
            ):
                yield Firefox(stream)
