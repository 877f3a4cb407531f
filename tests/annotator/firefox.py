"""Driving the system's Firefox through WebDriver BiDi. Playwright needs commands that its ESR lacks."""

import contextlib
import itertools
import json
import subprocess

import websocket

from tests.support import eventually, program

ENTER, ESCAPE = "\ue007", "\ue00c"


@contextlib.contextmanager
def firefox(profile):
    profile.mkdir()
    command = [program("firefox-esr"), "--headless", "--profile", profile, "--remote-debugging-port=0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line.split()[-1] for line in process.stderr if "BiDi listening on" in line)
            connection = websocket.create_connection(
                f"{address}/session", 120, suppress_origin=True, http_no_proxy=["*"]
            )
            with contextlib.closing(connection):
                yield Tab(connection)
        finally:
            process.terminate()


class Tab:
    def __init__(self, connection):
        self._connection, self._ids = connection, itertools.count()
        self.errors = []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.create", type="tab")["context"]
        self.send(
            "browsingContext.setViewport", context=self.context, viewport={"width": 1366, "height": 768}
        )

    def send(self, method, **params):
        self._connection.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        while (message := json.loads(self._connection.recv()))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def goto(self, url):
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def reload(self):
        self.send("browsingContext.reload", context=self.context, wait="complete")

    def evaluate(self, expression):
        target = {"context": self.context}
        script = f"JSON.stringify({expression})"
        answer = self.send("script.evaluate", expression=script, target=target, awaitPromise=False)
        assert answer["type"] == "success", answer
        return json.loads(answer["result"].get("value", "null"))

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({selector!r})].map((each) => each.textContent)")

    def wait_for(self, selector):
        """Until there is such an element, and nothing is busy. Returns its text."""
        return eventually(lambda: not self.texts('[aria-busy="true"]') and self.texts(selector))[0]

    def click(self, selector):
        self.wait_for(selector)
        box = self.evaluate(f"document.querySelector({selector!r}).getBoundingClientRect()")
        move = {"x": int(box["x"] + box["width"] / 2), "y": int(box["y"] + box["height"] / 2)}
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._perform("pointer", [{"type": "pointerMove", **move}, *presses])

    def type(self, keys):
        self._perform("key", [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")])

    def _perform(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self.send("input.performActions", context=self.context, actions=[source])
