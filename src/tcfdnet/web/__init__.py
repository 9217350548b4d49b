"""The web page and the HTTP API: a thin face over the workflows."""

from tcfdnet.web.server import create_app, serving

__all__ = ["create_app", "serving"]
