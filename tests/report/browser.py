"""Headless Chromium, driven through its debugging pipe."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
    "--window-size=1000,800",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]
# Text that meets other text, or leaves its figure. A line's box is taller than its letters.
_COLLISIONS = """
[...document.querySelectorAll('svg')].flatMap(svg => {
  const frame = svg.getBoundingClientRect(), name = svg.getAttribute('aria-label');
  const texts = [...svg.querySelectorAll('text')]
    .map(t => [t.textContent, t.getBoundingClientRect()]);
  const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
  const outside = a => a.left < frame.left - 1 || a.right > frame.right + 1
    || a.top < frame.top - 2 || a.bottom > frame.bottom + 2;
  return texts.flatMap(([words, box], i) => [
    ...(outside(box) ? [`${name}: ${words} is cut off`] : []),
    ...texts.slice(0, i).filter(other => meet(box, other[1]))
      .map(other => `${name}: ${words} meets ${other[0]}`)]);
})
"""
_TROUBLE = ("Log.entryAdded", "Runtime.exceptionThrown")


@dataclass(frozen=True)
class Visit:
    requests: list
    errors: list
    collisions: list
    text: str
    figure_texts: list


class Browser:
    def __init__(self, process):
        self.process, self.session, self.events, self.unread, self.sent = process, {}, [], b"", 0
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")

    def _receive(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.read1()
            assert more, "Chromium has gone"
            self.unread += more
        raw, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(raw))
        assert self.events[-1].get("method") != "Page.javascriptDialogOpening", "a script ran"
        return self.events[-1]

    def call(self, method, **params):
        self.sent += 1
        message = {"id": self.sent, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self._receive()).get("id") != self.sent:
            pass
        return reply["result"]

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        return reply["result"]["value"]

    def _heard(self, *methods):
        return [event["params"] for event in self.events if event.get("method") in methods]

    def visit(self, page):
        """Load a file, and say what else it asked for, what went wrong and what it shows."""
        self.events.clear()
        self.call("Page.navigate", url=page.as_uri())
        while not self._heard("Page.loadEventFired"):
            self._receive()
        collisions = self.evaluate(_COLLISIONS)
        text = self.evaluate("document.body.textContent")
        drawn = self.evaluate("[...document.querySelectorAll('text')].map(t => t.textContent)")
        asked = [heard["request"]["url"] for heard in self._heard("Network.requestWillBeSent")]
        others = [url for url in asked if url != page.as_uri() and not url.startswith("data:")]
        return Visit(others, self._heard(*_TROUBLE), collisions, text, drawn)


@contextmanager
def chromium(profile):
    # It reads commands from descriptor 3 and answers on 4.
    through_pipe = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
    command = [*through_pipe, CHROMIUM, *_FLAGS, f"--user-data-dir={profile}", "about:blank"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()
