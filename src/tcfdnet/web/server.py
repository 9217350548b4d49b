"""The server, and who may talk to it: this machine only, and only with the token."""

import logging
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from flask import Flask, Response, abort, g, jsonify, render_template, request, send_from_directory
from waitress import create_server
from werkzeug.exceptions import HTTPException

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery import Gallery, NeedsConfirming, Stale
from tcfdnet.web import gallery_api, openapi, passes_api, walks_api
from tcfdnet.web.monitoring import monitor
from tcfdnet.web.received import delete_leftovers, temporary_folder
from tcfdnet.web.service import Service
from tcfdnet.web.uploads import MAX_UPLOAD_BYTES, MAX_UPLOAD_FILES, Uploads
from tcfdnet.workflows.sample import enroll_sample

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer
    from tcfdnet.watch import Watcher

LOOPBACK = "127.0.0.1"
LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, so that an SSH tunnel works
GOOD_TOKEN = re.compile(r"[\w.~-]{16,}", re.ASCII)
THREADS = 8
STOP_WAIT_S = 60
PAGE = Path(__file__).with_name("page")


@dataclass(frozen=True)
class Server:
    url: str
    run: Callable[[], None]


@contextmanager
def serving(
    model: "Recognizer",
    path: Path | None,
    port: int,
    token: str | None,
    *,
    watcher: "Watcher | None" = None,
    sample: bool = False,
    log_requests: bool = False,
) -> Iterator[Server]:
    """A server that is listening. Its gallery is the `watcher`'s, or at `path`, or else a temporary `sample`."""
    token = secrets.token_urlsafe(32) if token is None else token
    if not GOOD_TOKEN.fullmatch(token):
        raise TcfdnetError("The token must be 16 or more letters, digits and the marks - _ . ~")
    delete_leftovers()
    with ExitStack() as stack:
        if watcher:
            gallery = watcher.gallery
        elif path is None:
            gallery, sample = Gallery(temporary_folder(stack) / "sample.db", model), True
            enroll_sample(gallery)
        else:
            gallery = Gallery(path, model)
        app = create_app(gallery, token, sample=sample, watcher=watcher, log_requests=log_requests)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # waiting one's turn is no fault
        try:
            server = create_server(
                app, host=LOOPBACK, port=port, threads=THREADS, max_request_body_size=MAX_UPLOAD_BYTES
            )
        except OSError as error:
            raise TcfdnetError(f"Cannot use port {port}: {error.strerror}. Try --port 0.") from error
        # Last first: reading stops, then the requests under way finish.
        stack.callback(server.close)
        stack.callback(server.task_dispatcher.shutdown, timeout=STOP_WAIT_S)
        stack.callback(app.extensions["tcfdnet"].uploads.close)
        yield Server(f"http://{LOOPBACK}:{server.effective_port}/?token={token}", server.run)


def create_app(
    gallery: Gallery, token: str, *, sample: bool = False, watcher: "Watcher | None" = None, log_requests: bool = False
) -> Flask:
    app = Flask(__name__, static_folder=None, template_folder="page")
    app.config.update(MAX_CONTENT_LENGTH=MAX_UPLOAD_BYTES, MAX_FORM_PARTS=MAX_UPLOAD_FILES)
    app.extensions["tcfdnet"] = Service(gallery, Uploads(), sample)
    monitor(app, watcher, log_requests)
    app.before_request(lambda: _admit(token))
    app.after_request(_confine)
    app.add_url_rule("/", "page", lambda: render_template("index.html", token=token, max_bytes=MAX_UPLOAD_BYTES))
    app.add_url_rule("/page/<token>/<name>", "page_file", _page_file)
    app.add_url_rule("/api/openapi.json", "openapi", openapi.document)
    for routes in gallery_api, passes_api, walks_api:
        app.register_blueprint(routes.api)
    app.register_error_handler(NeedsConfirming, _ask_to_confirm)
    app.register_error_handler(Stale, lambda error: (jsonify(error=str(error)), 409))
    app.register_error_handler(TcfdnetError, lambda error: (jsonify(error=str(error)), 400))
    app.register_error_handler(HTTPException, lambda error: (jsonify(error=error.description), error.code))
    return app


def _admit(token: str) -> None:
    g.nonce = secrets.token_urlsafe(16)
    # Another site's page can reach loopback through its own name (DNS rebinding), or post a form to it.
    host = request.headers.get("Host", "")
    if not LOCAL_HOST.fullmatch(host) or request.headers.get("Origin") not in (None, f"http://{host}"):
        abort(403, "This server answers its own page and local programs only.")
    if request.endpoint == "health":
        return
    # No cookie: a browser would send it to every other server on this machine, whatever the port.
    given = request.headers.get("Authorization", "").removeprefix("Bearer ")
    if request.path == "/":
        given = request.args.get("token", given)
    elif request.endpoint == "page_file":
        given = (request.view_args or {})["token"]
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


def _page_file(token: str, name: str) -> Response:
    """A browser sends no header of ours for these. The token is in their path, which one module passes to the next."""
    # Windows may have another type on record for scripts, and a browser would then refuse them.
    return send_from_directory(PAGE, name, mimetype="text/javascript" if name.endswith(".js") else "text/css")


def _ask_to_confirm(error: NeedsConfirming) -> tuple[Response, int]:
    return jsonify(error=str(error).replace("--confirm", "confirm=true"), doubts=error.doubts), 409
