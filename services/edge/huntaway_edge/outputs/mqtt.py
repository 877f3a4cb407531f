"""Publishing sightings, and whether the edge and its sources are there, to an MQTT broker."""

import contextlib
import json
import logging
import threading
from urllib.parse import quote

from paho.mqtt.client import Client, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from huntaway_edge.addresses import Address
from huntaway_edge.identities import digest
from huntaway_edge.outputs.output import MOST_WAITING, Output, Sender
from huntaway_edge.sightings import Sighting

log = logging.getLogger(__name__)

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEPALIVE_SECONDS = 20
_LONGEST_WAIT_SECONDS = 10
_CLOSING_SECONDS = 1
_POLL_SECONDS = 0.05
_AT_LEAST_ONCE = 1


def open_output(url: str, sender: Sender) -> Output:
    return Mqtt(url, sender)


class Mqtt(Output):
    """paho queues the messages and reconnects, in a thread of its own."""

    def __init__(self, url: str, sender: Sender) -> None:
        self._address = Address.parse(url, tuple(_PORTS))
        self._root = f"{sender.settings.mqtt_topic.rstrip('/')}/{_level(sender.name)}"
        self._dropped = sender.metrics.output_dropped.labels("mqtt")
        self._own_topic = f"{self._root}/availability"
        self._availability = {self._own_topic: "online"}
        # For each topic of availability, the last attempt to publish it, and the topics that found no room.
        self._attempts: dict[str, MQTTMessageInfo] = {}
        self._owed: set[str] = set()
        self._problem: str | None = None
        self._tried = threading.Event()

        # With the same id, a new connection ends the old one at once. Otherwise the broker would notice its
        # death later, and publish its will over the new "online". Every broker takes 23 letters and digits.
        identity = f"huntaway{digest(self._root, sender.dry_run)}"[:23]
        self._client = client = Client(CallbackAPIVersion.VERSION2, identity)
        if self._address.user:
            client.username_pw_set(self._address.user, self._address.password)
        if self._address.scheme == "mqtts":
            client.tls_set()
        client.will_set(self._own_topic, "offline", _AT_LEAST_ONCE, retain=True)
        client.max_queued_messages_set(MOST_WAITING)
        client.reconnect_delay_set(1, _LONGEST_WAIT_SECONDS)
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._answered(reason)
        client.on_connect_fail = lambda _client, _data: self._complain("It cannot be reached")
        client.on_publish = lambda *_: self._announce(*self._owed.copy())
        port = self._address.port or _PORTS[self._address.scheme]
        client.connect_async(self._address.host, port, _KEEPALIVE_SECONDS)
        client.loop_start()

    def send(self, sighting: Sighting, final: bool) -> None:
        message = json.dumps(sighting.as_json() | {"final": final})
        topic = f"{self._root}/{_level(sighting.source)}/sighting"
        if self._client.publish(topic, message, _AT_LEAST_ONCE).rc == MQTTErrorCode.MQTT_ERR_QUEUE_SIZE:
            self._dropped.inc()

    def source_changed(self, source: str, up: bool) -> None:
        topic = f"{self._root}/{_level(source)}/availability"
        self._availability[topic] = "online" if up else "offline"
        self._announce(topic)

    def close(self, hurry: threading.Event) -> None:
        """Messages go in order, so once the last has arrived they all have."""
        self._tried.wait(_CLOSING_SECONDS)
        self._availability[self._own_topic] = "offline"
        self._announce(self._own_topic)
        while self._owed and self._client.is_connected() and not hurry.wait(_POLL_SECONDS):
            pass
        last = self._attempts[self._own_topic]
        # paho raises if it could not send the message at all.
        with contextlib.suppress(RuntimeError, ValueError):
            last.wait_for_publish(_CLOSING_SECONDS)
            while self._client.is_connected() and not hurry.is_set() and not last.is_published():
                last.wait_for_publish(_CLOSING_SECONDS)
        # A polite goodbye cancels the will, which is then the only way to say "offline".
        if not self._owed:
            self._client.disconnect()

    def _answered(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._complain(f"It refuses the connection: {reason}")
            return
        self._problem = None
        # A broker that has restarted may have forgotten these.
        self._announce(*self._availability.copy())
        self._tried.set()

    def _complain(self, problem: str) -> None:
        self._tried.set()
        if problem != self._problem:
            self._problem = problem
            log.warning("The MQTT broker at %s: %s.", self._address.name, problem)

    def _announce(self, *topics: str) -> None:
        """Publish their availability. What finds the queue full is tried again as messages leave it."""
        for topic in topics:
            state = None
            # Another thread may change it meanwhile, and the last message must have the last state.
            while state != self._availability[topic]:
                state = self._availability[topic]
                sent = self._attempts[topic] = self._client.publish(topic, state, _AT_LEAST_ONCE, retain=True)
                (self._owed.add if sent.rc == MQTTErrorCode.MQTT_ERR_QUEUE_SIZE else self._owed.discard)(
                    topic
                )


def _level(name: str) -> str:
    """A name as one level of a topic, whatever it holds."""
    return "".join(
        quote(letter, safe="") if letter in "/+#%" or not letter.isprintable() else letter for letter in name
    )
