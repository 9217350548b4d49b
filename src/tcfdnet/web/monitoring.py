"""For whoever keeps the service running: its health, its metrics, and a log of requests."""

import logging
import time
from typing import TYPE_CHECKING

from flask import Flask, Response, g, request
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, ProcessCollector, generate_latest

from tcfdnet.errors import TcfdnetError
from tcfdnet.web.service import service

if TYPE_CHECKING:
    from tcfdnet.watch import Watcher

log = logging.getLogger("tcfdnet.requests")


def monitor(app: Flask, watcher: "Watcher | None", log_requests: bool) -> None:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    took = Histogram("tcfdnet_request_seconds", "Time to answer.", ["route", "status"], registry=registry)
    if watcher:
        from tcfdnet.watch.metrics import WatcherMetrics

        registry.register(WatcherMetrics(watcher))

    @app.before_request
    def start() -> None:
        g.began = time.perf_counter()

    @app.after_request
    def note(response: Response) -> Response:
        # The route, not the address: that can hold the token or a name.
        route = f"{request.method} {request.url_rule}" if request.url_rule else "other"
        took.labels(route, response.status_code).observe(seconds := time.perf_counter() - g.began)
        if log_requests:
            log.info("%s %s %d %.0f ms", time.strftime("%FT%T%z"), route, response.status_code, 1000 * seconds)
        return response

    @app.get("/health")
    def health() -> tuple[dict[str, str], int]:
        """Needs no token, and so says no more than this."""
        gallery = service().gallery
        try:
            if watcher or gallery.exists():
                gallery.require()
        except TcfdnetError:
            return {"status": "failed"}, 503
        return ({"status": "degraded"}, 503) if watcher and not watcher.is_well() else ({"status": "ok"}, 200)

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)
