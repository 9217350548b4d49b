"""A watcher's figures, for Prometheus. They hold no person's name."""

from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from tcfdnet.watch.watcher import Watcher


class WatcherMetrics(Collector):
    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher

    def collect(self) -> Iterator[Metric]:
        sensors, couriers = [sensor.health for sensor in self._watcher.sensors], self._watcher.couriers
        yield from self._watcher.passes.collect()
        yield from self._watcher.delays.collect()
        for kind, name, text, value in (
            (GaugeMetricFamily, "up", "Whether it is at work.", lambda health: health.at_work),
            (GaugeMetricFamily, "lag_seconds", "How long its frames wait their turn.", lambda health: health.lag_s),
            (CounterMetricFamily, "frames", "Frames read.", lambda health: health.frames),
            (CounterMetricFamily, "dropped_frames", "Frames dropped to keep up.", lambda health: health.dropped),
        ):
            yield _family(kind, "sensor", name, text, {health.sensor: value(health) for health in sensors})
        for kind, name, text, value in (
            (GaugeMetricFamily, "waiting", "Passes that are yet to be sent.", lambda courier: courier.waiting()),
            (CounterMetricFamily, "sent", "Passes sent.", lambda courier: courier.sent),
            (CounterMetricFamily, "failures", "Tries that failed.", lambda courier: courier.failures),
        ):
            yield _family(kind, "outlet", name, text, {courier.outlet.kind: value(courier) for courier in couriers})


def _family(kind: Any, label: str, name: str, text: str, values: Mapping[str, float]) -> Metric:
    family = kind(f"tcfdnet_{label}_{name}", text, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
