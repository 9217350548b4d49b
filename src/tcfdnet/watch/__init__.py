"""Watching a site without end: sources to passes in the gallery, and word of each to other systems."""

from tcfdnet.gallery.passes import Pass
from tcfdnet.watch.settings import Sensor, Settings, read_settings
from tcfdnet.watch.watcher import Watcher, watch

__all__ = ["Pass", "Sensor", "Settings", "Watcher", "read_settings", "watch"]
