"""Every feature through every interface that has it, on small and large input."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from io import BytesIO
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from tcfdnet.bench.inputs import SIZES, Inputs
from tcfdnet.bench.jobs import Job, jobs
from tcfdnet.bench.timing import Measurement, Setup, run_python, take_turns
from tcfdnet.errors import TcfdnetError
from tcfdnet.inference import load
from tcfdnet.shipped import SHIPPED

ONE_SIZE = ("demo", "export")


def measure(setup: Setup, folder: Path) -> Iterator[Measurement]:
    model_folder = setup.model or SHIPPED
    model = load(model_folder, setup.device)
    for size_name, size in SIZES.items():
        given = Inputs(size, folder / size_name, model)
        every = jobs(given, model_folder, setup.device)
        if unknown := set(setup.features) - set(every):
            raise TcfdnetError(f"There is no feature {unknown.pop()!r}. Choose from {', '.join(every)}.")
        with _server(given.gallery.path, model_folder, setup.device) as address:
            for name in setup.features or every:
                if name in ONE_SIZE and size_name != "small":
                    continue
                faces = _warmed_faces(every[name](), address)
                for face, seconds in zip(faces, take_turns(faces.values(), setup.rounds), strict=True):
                    yield Measurement(f"{name}, {size_name}, {face}", "s", seconds.tolist())


def _warmed_faces(job: Job, address: SplitResult) -> dict[str, Callable[[], object]]:
    """Python and the server have the model loaded and have done the job once. A command starts cold."""
    faces = {"Python": job.python} | ({"HTTP": partial(_request, address, job)} if job.route else {})
    for call in faces.values():
        call()
    return faces | {"command": lambda: run_python("-m", "tcfdnet", *job.command())}


@contextmanager
def _server(gallery: Path, model_folder: Path, device: str) -> Iterator[SplitResult]:
    command = ["serve", str(gallery), "--port", "0", "--model", str(model_folder), "--device", device]
    with subprocess.Popen([sys.executable, "-m", "tcfdnet", *command], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield urlsplit(server.stdout.readline().split()[-1])
        finally:
            server.terminate()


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
    with closing(HTTPConnection(address.netloc)) as connection:
        connection.request("POST" if files else "GET", f"/api/{job.route}", body if files else None, headers)
        response = connection.getresponse()
        reply = response.read()
    if response.status != 200:
        raise RuntimeError(f"A timed request failed: {reply.decode()}")
