"""Run each argument as a command, as if the `train` extra were absent, and write what happened to seen.json."""

import contextlib
import io
import json
import os
import sys
from pathlib import Path

ABSENT = "torch", "torchvision", "lightning_fabric", "sklearn", "tensorboard", "matplotlib", "onnx", "onnxscript"
NETWORK_EVENTS = "socket.connect", "socket.send", "socket.getaddrinfo", "socket.gethostby", "socket.getnameinfo"

seen = {"commands": {}, "network": [], "telemetry disabled at import": []}


class Hiding:
    """Wraps a finder, so that the absent packages are not found at all."""

    def __init__(self, finder):
        self.finder = finder

    def __getattr__(self, name):
        return getattr(self.finder, name)

    def find_spec(self, name, *arguments):
        return None if name in ABSENT else self.finder.find_spec(name, *arguments)


def watch(event, arguments):
    if event.startswith(NETWORK_EVENTS):
        seen["network"].append(f"{event} {arguments}")
    if event == "import" and arguments[0] == "onnxruntime":
        seen["telemetry disabled at import"].append(os.environ.get("ORT_DISABLE_TELEMETRY"))


if __name__ == "__main__":
    sys.meta_path[:] = map(Hiding, sys.meta_path)
    sys.addaudithook(watch)
    from tcfdnet.cli import main

    for command in sys.argv[1:]:
        sys.argv = ["tcfdnet", *command.split()]
        with contextlib.redirect_stderr(io.StringIO()) as errors:
            try:
                main()
            except SystemExit as stop:
                seen["commands"][command] = {"status": stop.code or 0, "errors": errors.getvalue()}
    Path("seen.json").write_text(json.dumps(seen))
