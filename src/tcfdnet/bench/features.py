"""Every feature through every interface that has it, on small and large input."""

import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from io import BytesIO
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from tcfdnet.bench.gallery_jobs import gallery_jobs
from tcfdnet.bench.inputs import SIZES, Inputs
from tcfdnet.bench.jobs import Job, Jobs, walk_jobs
from tcfdnet.bench.research_jobs import research_jobs
from tcfdnet.bench.timing import Measurement, Setup, run_python, take_turns
from tcfdnet.errors import TcfdnetError
from tcfdnet.inference import load

ONE_SIZE = ("demo",)  # it takes no input
SERVE = "serve"


def jobs(given: Inputs) -> Jobs:
    return walk_jobs(given) | gallery_jobs(given) | research_jobs(given)


def measure(setup: Setup, folder: Path) -> Iterator[Measurement]:
    model = load(setup.model, setup.device)
    for size_name, size in SIZES.items():
        given = Inputs(size, folder / size_name, model, setup)
        every = jobs(given)
        if unknown := set(setup.features) - {*every, SERVE}:
            raise TcfdnetError(f"There is no feature {unknown.pop()!r}. Choose from {', '.join([*every, SERVE])}.")
        with _server(given) as address:
            for name in setup.features or [SERVE, *every]:
                if name in ONE_SIZE and size_name != "small":
                    continue
                faces = {"command": partial(_start, given)} if name == SERVE else _warmed_faces(every[name](), address)
                for face, seconds in zip(faces, take_turns(faces.values(), setup.rounds), strict=True):
                    yield Measurement(f"{name}, {size_name}, {face}", "s", seconds.tolist())


def _warmed_faces(job: Job, address: SplitResult) -> Mapping[str, Callable[[], object]]:
    """Python and the server have the model loaded and have done the job once. A command starts cold."""
    offered = {"Python": job.python, "HTTP": job.request and partial(_request, address, job)}
    faces = {face: call for face, call in offered.items() if call}
    for call in faces.values():
        call()
    return faces | {"command": lambda: run_python("-m", "tcfdnet", *job.command())}


@contextmanager
def _server(given: Inputs) -> Iterator[SplitResult]:
    command = ["serve", str(given.gallery.path), "--port", "0", *given.model_options]
    with subprocess.Popen([sys.executable, "-m", "tcfdnet", *command], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield urlsplit(server.stdout.readline().split()[-1])
        finally:
            server.terminate()


def _start(given: Inputs) -> None:
    """Start a server, have its first answer, and stop it."""
    with _server(given) as address:
        _request(address, Job(None, list, lambda: "GET gallery"))


def _request(address: SplitResult, job: Job) -> None:
    from werkzeug.datastructures import FileStorage, MultiDict
    from werkzeug.test import encode_multipart

    files = [
        (field, FileStorage(BytesIO(file.read_bytes()), file.name))
        for field, path in job.uploads.items()
        for file in (path.iterdir() if path.is_dir() else [path])
    ]
    boundary, body = encode_multipart(MultiDict(files))
    headers = {
        "Authorization": f"Bearer {address.query.removeprefix('token=')}",
        "Content-Type": f"multipart/form-data; boundary={boundary}",
    }
    assert job.request
    method, route = job.request().split()
    with closing(HTTPConnection(address.netloc)) as connection:
        connection.request(method, f"/api/{route}", body if files else None, headers)
        response = connection.getresponse()
        reply = response.read()
    if response.status != 200:
        raise RuntimeError(f"A timed request failed: {reply.decode()}")
