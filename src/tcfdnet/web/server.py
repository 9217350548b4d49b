"""The server, and who may talk to it: this machine only, and only with the token."""

import logging
import re
import secrets
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from flask import Flask, Response, abort, g, jsonify, render_template, request
from waitress import create_server
from werkzeug.exceptions import HTTPException

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery import Gallery
from tcfdnet.web.api import Service, api
from tcfdnet.web.uploads import MAX_UPLOAD_BYTES, MAX_UPLOAD_FILES, Uploads
from tcfdnet.workflows.sample import enroll_sample

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer

LOOPBACK = "127.0.0.1"
LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, so that an SSH tunnel works
GOOD_TOKEN = re.compile(r"[\w.~-]{16,}", re.ASCII)
THREADS = 8


@dataclass(frozen=True)
class Server:
    url: str
    run: Callable[[], None]


@contextmanager
def serving(model: "Recognizer", path: Path | None, port: int, token: str | None) -> Iterator[Server]:
    """A server that is listening. Without `path`, its gallery is a temporary one of simulated people."""
    token = secrets.token_urlsafe(32) if token is None else token
    if not GOOD_TOKEN.fullmatch(token):
        raise TcfdnetError("The token must be 16 or more letters, digits and the marks - _ . ~")
    with ExitStack() as stack:
        if path is None:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="tcfdnet-"))
            gallery = Gallery(Path(folder) / "sample.db", model)
            enroll_sample(gallery)
        else:
            gallery = Gallery(path, model)
        app = create_app(gallery, token, sample=path is None)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # waiting one's turn is no fault
        try:
            server = create_server(
                app, host=LOOPBACK, port=port, threads=THREADS, max_request_body_size=MAX_UPLOAD_BYTES
            )
        except OSError as error:
            raise TcfdnetError(f"Cannot use port {port}: {error.strerror}. Try --port 0.") from error
        stack.callback(server.close)
        yield Server(f"http://{LOOPBACK}:{server.effective_port}/?token={token}", server.run)


def create_app(gallery: Gallery, token: str, *, sample: bool = False) -> Flask:
    app = Flask(__name__, static_folder=None, template_folder="page")
    app.config.update(MAX_CONTENT_LENGTH=MAX_UPLOAD_BYTES, MAX_FORM_PARTS=MAX_UPLOAD_FILES)
    app.extensions["tcfdnet"] = Service(gallery, Uploads(), sample)
    app.before_request(lambda: _admit(token))
    app.after_request(_confine)
    app.add_url_rule("/", view_func=_page)
    app.register_blueprint(api)
    app.register_error_handler(TcfdnetError, lambda error: (jsonify(error=str(error)), 400))
    app.register_error_handler(HTTPException, lambda error: (jsonify(error=error.description), error.code))
    return app


def _admit(token: str) -> None:
    g.nonce = secrets.token_urlsafe(16)
    # Another site's page can reach loopback through its own name (DNS rebinding), or post a form to it.
    host = request.headers.get("Host", "")
    if not LOCAL_HOST.fullmatch(host) or request.headers.get("Origin") not in (None, f"http://{host}"):
        abort(403, "This server answers its own page and local programs only.")
    # No cookie: a browser would send it to every other server on this machine, whatever the port.
    given = request.headers.get("Authorization", "").removeprefix("Bearer ")
    if request.path == "/":
        given = request.args.get("token", given)
    if not secrets.compare_digest(given.encode(errors="replace"), token.encode()):
        abort(401, "The token is missing or wrong. Use the address that tcfdnet serve printed.")


def _confine(response: Response) -> Response:
    own = f"'nonce-{g.nonce}'"
    response.headers["Content-Security-Policy"] = (
        f"default-src 'none'; script-src {own}; style-src {own}; img-src blob: data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    response.headers["Cache-Control"] = "no-store"
    response.headers["Referrer-Policy"] = "same-origin"
    response.headers["X-Content-Type-Options"] = "nosniff"
    return response


def _page() -> str:
    """Styles and script are inline, since a browser would fetch separate files without the token."""
    folder = files(__package__) / "page"
    style, script = ((folder / name).read_text(encoding="utf-8") for name in ("style.css", "script.js"))
    return render_template("index.html", style=style, script=script, max_bytes=MAX_UPLOAD_BYTES)
