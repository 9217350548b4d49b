"""Watching several sensors at once."""

import queue
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import Any, Self

from filelock import FileLock, Timeout
from prometheus_client import Counter, Histogram

from tcfdnet.errors import TcfdnetError
from tcfdnet.files import make_private_folder, writing
from tcfdnet.gallery import Gallery
from tcfdnet.gallery.coverage import HEARTBEAT_S
from tcfdnet.gallery.database import beside
from tcfdnet.gallery.passes import Pass
from tcfdnet.gallery.sensors import clean_sensor
from tcfdnet.watch.answers import Answers
from tcfdnet.watch.clips import hashed
from tcfdnet.watch.courier import Courier
from tcfdnet.watch.feed import Health, log
from tcfdnet.watch.outlets import Mqtt, Outlet, Webhook
from tcfdnet.watch.sensor import SensorWatch
from tcfdnet.watch.settings import Sensor, Settings

STOP_WAIT_S = 20
CALM_S = 0.5  # between saves, for a sensor whose state flickers
DELAYS_S = 0.5, 1, 1.5, 2, 3, 5, 10, 60, 600


def watch(gallery: Gallery, sensors: Mapping[str, Any], **settings: Any) -> Iterator[Pass]:
    """Each pass once it is recorded, until every source has ended. A sensor is a source, or a `Sensor`."""
    listed = {name: each if isinstance(each, Sensor) else Sensor(each) for name, each in sensors.items()}
    with Watcher(gallery, Settings(listed, **settings)) as watcher:
        yield from watcher
    if watcher.failures():
        raise TcfdnetError(" ".join(watcher.failures()))


class Watcher:
    """Watches from `__enter__` to `__exit__`, with a thread for each sensor. Iterate over it for the passes."""

    def __init__(self, gallery: Gallery, settings: Settings) -> None:
        settings.check()
        names = list(map(clean_sensor, settings.sensors))
        if len(set(names)) < len(names):
            raise TcfdnetError("Two sensors have the same name.")
        outlets: list[Outlet] = [kind(to) for kind, to in ((Mqtt, settings.mqtt), (Webhook, settings.webhook)) if to]
        if settings.keep_unknown and not gallery.exists():  # its first people can then be enrolled from their passes
            gallery.enroll_templates([])
        gallery.require()
        self.gallery, self.couriers = gallery, [Courier(gallery.path, outlet, names) for outlet in outlets]
        self._stop, self._changed = threading.Event(), threading.Event()
        keys = [outlet.key for outlet in outlets]
        self.sensors = [
            SensorWatch(
                sensor, Health(name, on_change=self._changed.set), gallery.path, keys, self._stop, settings.once
            )
            for name, sensor in zip(names, settings.sensors.values(), strict=True)
        ]
        self.passes = Counter("tcfdnet_passes", "Passes recorded.", ["sensor", "named"], registry=None)
        self.delays = Histogram(
            "tcfdnet_pass_delay_seconds",
            "From a pass's end to its record.",
            ["sensor"],
            registry=None,
            buckets=DELAYS_S,
        )
        self._answers = Answers(gallery, settings)
        self._news: queue.SimpleQueue[Pass | None] = queue.SimpleQueue()
        self._threads = [
            threading.Thread(target=self._run, args=[sensor], name=sensor.health.sensor, daemon=True)
            for sensor in self.sensors
        ]
        self._running, self._closers = len(self.sensors), ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as closers:
            for sensor in self.sensors:
                closers.enter_context(self._claimed(sensor.health.sensor))
            if any(sensor.is_live for sensor in self.sensors):
                self._answers.warm_up()
            self.gallery.log_use("watch", ", ".join(sensor.health.sensor for sensor in self.sensors))
            for sensor in self.sensors:
                sensor.ledger.save()
            for courier in self.couriers:
                courier.start()
                closers.callback(courier.close)
            heart = threading.Thread(target=self._beat, name="heartbeat", daemon=True)
            closers.callback(self._wind_down, heart)
            for thread in heart, *self._threads:
                thread.start()
            self._closers = closers.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closers.close()

    def __iter__(self) -> Iterator[Pass]:
        while self._running:
            if recorded := self._news.get():
                yield recorded
            else:
                self._running -= 1

    def stop(self) -> None:
        """From any thread. The passes of whoever is in view are still given."""
        self._stop.set()

    def is_well(self) -> bool:
        return all(each.health.at_work for each in self.sensors) and not any(each.trouble for each in self.couriers)

    def failures(self) -> list[str]:
        return [f"{sensor.health.sensor}: {sensor.failure}" for sensor in self.sensors if sensor.failure]

    def _claimed(self, sensor: str) -> Any:
        """Two watchers of one sensor would record each pass twice."""
        path = beside(self.gallery.path, "watching") / hashed(sensor.encode()).hex()
        make_private_folder(path.parent)
        with writing(path):
            try:
                return FileLock(path, mode=0o600, thread_local=False).acquire(timeout=1)
            except Timeout:
                raise TcfdnetError(f"Another program is watching {sensor} for {self.gallery.path}.") from None

    def _run(self, sensor: SensorWatch) -> None:
        def announce(recorded: Pass, delay_s: float) -> None:
            self.passes.labels(recorded.sensor, "true" if recorded.match else "false").inc()
            self.delays.labels(recorded.sensor).observe(max(delay_s, 0))
            self._news.put(recorded)
            for courier in self.couriers:
                courier.wake()

        try:
            sensor.run(self._answers, announce)
        finally:
            self._news.put(None)

    def _beat(self) -> None:
        trouble = None
        while not self._stop.wait(CALM_S):
            self._changed.wait(HEARTBEAT_S - CALM_S)
            self._changed.clear()
            self._answers.forget_old()
            trouble = self._save(trouble)

    def _save(self, known_trouble: str | None = None) -> str | None:
        online = {each.health.sensor: each.health.at_work for each in self.sensors}
        for courier in self.couriers:
            courier.outlet.tell(online)
        try:
            for sensor in self.sensors:
                sensor.ledger.save()
        except TcfdnetError as error:
            if str(error) != known_trouble:
                log.warning("The sensors' state cannot be saved. %s", error)
            return str(error)
        return None

    def _wind_down(self, heart: threading.Thread) -> None:
        self.stop()
        self._changed.set()
        for thread in *self._threads, heart:
            if thread.is_alive():
                thread.join(STOP_WAIT_S)
        self._save()
