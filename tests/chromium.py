"""Headless Chromium, driven through its DevTools pipe."""

import base64
import json
import os
import select
import shutil
import subprocess
import time
from contextlib import contextmanager

PROGRAM = shutil.which("chromium")
_FLAGS = """--headless --no-sandbox --disable-gpu --disable-quic --no-first-run
--disable-background-networking --disable-component-update --disable-sync --mute-audio
--remote-debugging-pipe""".split()  # noqa: SIM905
_CODES = {
    "Tab": 9,
    "Enter": 13,
    "Escape": 27,
    " ": 32,
    "ArrowLeft": 37,
    "ArrowUp": 38,
    "ArrowRight": 39,
    "ArrowDown": 40,
}
_PATIENCE_SECONDS = 90


class Page:
    def __init__(self, process):
        self.errors, self.requests = [], []
        self._process, self._unread, self._sent, self._session = process, b"", 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize(1280, 800)

    def call(self, method, **params):
        self._sent += 1
        message = {"id": self._sent, "method": method, "params": params} | self._session
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while (reply := self._receive()).get("id") != self._sent:
            event, details = reply.get("method"), reply.get("params")
            if event == "Network.requestWillBeSent":
                self.requests.append(details["request"]["url"])
            elif event == "Runtime.exceptionThrown" or (
                event == "Log.entryAdded" and details["entry"]["level"] == "error"
            ):
                self.errors.append(details)
        return reply.get("result", reply)

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], _PATIENCE_SECONDS)[0], "Chromium hangs"
            received = os.read(self._process.stdout.fileno(), 1 << 20)
            assert received, "Chromium has stopped"
            self._unread += received
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def value(self, expression):
        """`one(selector)` finds an element. None if the expression fails, as it may while a page loads."""
        script = f"(one => {expression})(selector => document.querySelector(selector))"
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        return reply.get("result", {}).get("value")

    def until(self, expression):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not self.value(f"Boolean({expression})"):
            assert time.monotonic() < deadline, (expression, self.errors)
            time.sleep(0.03)

    def open(self, address):
        self.call("Page.navigate", url=address)
        self.until("document.readyState == 'complete' && location.href != 'about:blank'")

    def press(self, *keys):
        for key in keys:
            text = {"text": key} if len(key) == 1 else {"text": "\r"} if key == "Enter" else {}
            for kind, typed in ("keyDown", text), ("keyUp", {}):
                self.call(
                    "Input.dispatchKeyEvent",
                    type=kind,
                    key=key,
                    windowsVirtualKeyCode=_CODES.get(key, 0),
                    **typed,
                )

    def click(self, selector):
        box = self.value(f"one({selector!r}).getClientRects()[0].toJSON()")
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def resize(self, width, height):
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])


@contextmanager
def chromium(profile):
    # It reads commands from descriptor 3, and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", PROGRAM, *_FLAGS]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([*command, f"--user-data-dir={profile}"], **pipes) as process:
        try:
            yield Page(process)
        finally:
            process.terminate()
