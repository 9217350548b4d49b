"""Where passes are sent, if anywhere: an MQTT broker, or a webhook."""

import base64
import json
import threading
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any, Protocol
from urllib.parse import quote, unquote

from tcfdnet.errors import TcfdnetError
from tcfdnet.watch.addresses import shown, split
from tcfdnet.watch.clips import hashed

ANSWER_S = 10
KEEP_ALIVE_S = 15
REFUSED_FOR_GOOD = {400, 413, 422}  # of this pass. Other statuses may be mended at the receiver's end


class UndeliverableError(TcfdnetError):
    """Trying again would only hold up the passes behind it."""


class Outlet(Protocol):
    kind: str
    shown: str
    key: str  # its name in the gallery's outbox, which a new password does not change

    def open(self) -> None: ...

    def send(self, message: dict[str, Any]) -> None:
        """Returns once the receiver has it."""

    def tell(self, online: Mapping[str, bool]) -> None:
        """Which sensors are at work."""

    def close(self) -> None: ...


class Webhook:
    """Follows no redirect and uses no proxy: a pass goes to the host that was named, or nowhere."""

    kind = "webhook"

    def __init__(self, address: str) -> None:
        self._parts = parts = split(address, ("http", "https"), "The webhook's address")
        self.shown, self.key = shown(address), hashed(shown(address).encode()).hex()
        self._target = quote((parts.path or "/") + (f"?{parts.query}" if parts.query else ""), safe="%/:=&?~+!$,;'@()*")
        self._headers = {"Content-Type": "application/json"}
        if parts.username:
            login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self._headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"

    def open(self) -> None:
        pass

    def send(self, message: dict[str, Any]) -> None:
        kind = HTTPSConnection if self._parts.scheme == "https" else HTTPConnection
        try:
            with closing(
                kind(self._parts.hostname or "", self._parts.port or kind.default_port, timeout=ANSWER_S)
            ) as link:
                link.request("POST", self._target, json.dumps(message).encode(), self._headers)
                status = link.getresponse().status
        except (OSError, HTTPException, UnicodeError) as error:
            raise TcfdnetError(f"{getattr(error, 'strerror', None) or type(error).__name__}.") from None
        if not 200 <= status < 300:
            raise (UndeliverableError if status in REFUSED_FOR_GOOD else TcfdnetError)(f"It answered {status}.")

    def tell(self, online: Mapping[str, bool]) -> None:
        pass

    def close(self) -> None:
        pass


class Mqtt:
    """The address's path is the first part of each topic. Passes are not retained, since they hold names."""

    kind = "mqtt"

    def __init__(self, address: str) -> None:
        from paho.mqtt import client as mqtt

        self._parts = parts = split(address, ("mqtt", "mqtts"), "The broker's address")
        self._prefix = unquote(parts.path).strip("/") or "tcfdnet"
        if set(self._prefix) & set("+#@\0") or parts.query or parts.fragment:
            raise TcfdnetError(
                "The broker's address is mqtt://USER:PASSWORD@HOST:PORT/PREFIX, with no + # @ in PREFIX."
            )
        self.shown, self.key = shown(address), hashed(f"{shown(address)}/{self._prefix}".encode()).hex()
        self._online: Mapping[str, bool] = {}
        self._trouble = "It has not answered."
        self._connected = threading.Event()
        self._unanswered: tuple[dict[str, Any], Any] | None = None
        self._client = client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        if parts.username:
            client.username_pw_set(unquote(parts.username), unquote(parts.password or ""))
        if parts.scheme == "mqtts":
            client.tls_set()
        client.will_set(f"{self._prefix}/available", "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 15)
        client.on_connect = self._on_connect
        client.on_disconnect = lambda *_: self._connected.clear()

    def open(self) -> None:
        port = self._parts.port or (8883 if self._parts.scheme == "mqtts" else 1883)
        self._client.connect_async(self._parts.hostname or "", port, KEEP_ALIVE_S)
        self._client.loop_start()

    def _on_connect(self, _client: Any, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        self._trouble = f"It refused us: {reason}." if reason.is_failure else "The connection is lost."
        if not reason.is_failure:
            self._connected.set()
            self._retain("available", True)
            self._publish_states(self._online)

    def send(self, message: dict[str, Any]) -> None:
        if not self._connected.wait(1):
            raise TcfdnetError(self._trouble)
        # The library itself sends again what was not acknowledged, so a second try only waits.
        if not self._unanswered or self._unanswered[0] != message:
            self._unanswered = message, self._client.publish(f"{self._prefix}/passes", json.dumps(message), qos=1)
        receipt = self._unanswered[1]
        receipt.rc = 0  # "no connection" means that it is queued, but would make the wait raise
        receipt.wait_for_publish(2)
        if not receipt.is_published():
            raise TcfdnetError("It has not acknowledged a pass.")
        self._unanswered = None

    def tell(self, online: Mapping[str, bool]) -> None:
        before, self._online = self._online, online
        if self._connected.is_set():
            self._publish_states({name: now for name, now in online.items() if before.get(name) != now})

    def _publish_states(self, online: Mapping[str, bool]) -> None:
        for name, now in online.items():
            self._retain(f"sensors/{quote(name, safe='')}/available", now)

    def _retain(self, topic: str, online: bool) -> None:
        self._client.publish(f"{self._prefix}/{topic}", "online" if online else "offline", qos=1, retain=True)

    def close(self) -> None:
        if self._connected.is_set():  # a clean goodbye does not set off the will
            self._retain("available", False)
        self._client.disconnect()
        self._client.loop_stop()
