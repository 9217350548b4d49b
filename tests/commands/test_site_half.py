"""What a site needs runs without the `train` extra, without a network, and without a writable home."""

import json
import os
import select
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tcfdnet
from tcfdnet.simulate import Population
from tcfdnet.simulate.recordings import SceneCamera, crossing, save_video

SITE_COMMANDS = [
    "--version",
    "demo --out demo",
    "enroll site.db Ada demo/walks/walker-01-lidar.npz",
    "identify demo/lidar.db demo/walks/walker-01-camera.npz door.mp4",
    "verify demo/walks/walker-01-camera.npz demo/walks/walker-01-lidar.npz",
    "extract door.mp4 --out extracted",
    "embed demo/walks/walker-01-lidar.npz --out embeddings.npz",
    "gallery list site.db",
]
RESEARCH_COMMANDS = [
    "train small --data data --out run",
    "export --out exported",
    "add-graphs model",
    "inspect shipped",
    "bench start-up",
    "embed demo/walks/walker-01-lidar.npz --out other.npz --engine reference",
    "embed demo/walks/walker-01-lidar.npz --out other.npz --device cuda",
]


def python(*arguments, cwd, **environment):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "NUMBA_"))}
    environment = inherited | {name: str(value) for name, value in environment.items()}
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """What `plain_install.py` saw. Native code is beyond its hook, so a proxy of ours stands ready for that."""
    folder, rng = tmp_path_factory.mktemp("site"), np.random.default_rng(0)
    actors = crossing([Population(1).person(0)], 5, 10, rng)
    save_video(SceneCamera(640, 360).film(actors, 50, rng), folder / "door.mp4", 10)
    (folder / "home").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        proxies = dict.fromkeys(["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"], address)
        script = Path(__file__).with_name("plain_install.py")
        python(script, *SITE_COMMANDS, *RESEARCH_COMMANDS, cwd=folder, HOME=folder / "home", **proxies)
        asked, _, _ = select.select([proxy], [], [], 0)
    seen = json.loads((folder / "seen.json").read_text())
    return seen | {"proxy asked": bool(asked), "home": [path.name for path in (folder / "home").rglob("*")]}


@pytest.mark.parametrize("command", SITE_COMMANDS)
def test_a_site_command_needs_nothing_of_the_research_half(site, command):
    assert site["commands"][command]["status"] == 0, site["commands"][command]["errors"]


@pytest.mark.parametrize("command", RESEARCH_COMMANDS)
def test_a_research_command_names_the_install_command(site, command):
    assert site["commands"][command]["status"] == 2
    assert 'pip install ".[train]"' in site["commands"][command]["errors"]


def test_the_site_half_opens_no_connection(site):
    assert (site["network"], site["proxy asked"]) == ([], False)
    assert site["telemetry disabled at import"] == ["1"]
    assert site["home"] == []  # where ONNX Runtime's telemetry would keep a device identifier


def test_pytorch_is_not_imported_where_it_is_installed(tmp_path):
    script = """
import sys, numpy, tcfdnet, tcfdnet.web.server, tcfdnet.errors
masks = numpy.zeros((30, 80, 60), bool)
masks[:, 10:70, 20:40] = True
tcfdnet.load(device="cpu").embed([tcfdnet.Walk.from_masks(masks)])
print(sys.modules.keys() & tcfdnet.errors.RESEARCH_PACKAGES)
"""
    assert python("-c", script, cwd=tmp_path).strip() == "set()"


@pytest.mark.parametrize("first", ["tcfdnet", "numba"])
def test_kernels_need_no_writable_install_or_home(tmp_path, first):
    """Permissions do not bind root, so files stand where the caches would be."""
    package = Path(tcfdnet.__file__).parent
    copy = shutil.copytree(package, tmp_path / "tcfdnet", ignore=shutil.ignore_patterns("__pycache__", "*.safetensors"))
    for module in list(copy.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    script = f"import {first}, tcfdnet.simulate, tcfdnet.preprocess.depth as depth; print(depth.__file__)"
    printed = python("-c", script, cwd=tmp_path, PYTHONPATH=tmp_path, HOME=os.devnull, TMPDIR=tmp_path)
    assert printed.startswith(str(copy))
    (cache,) = tmp_path.glob("tcfdnet-kernels-*")
    assert any(cache.iterdir())
    assert cache.stat().st_mode & 0o077 == 0


def test_a_cache_that_others_can_write_is_not_used(tmp_path, monkeypatch):
    from tcfdnet import kernel_cache

    monkeypatch.setattr(kernel_cache, "_numbas_places", list)
    monkeypatch.setattr(kernel_cache, "TEMPORARY", [tmp_path / "linked", tmp_path / "open", tmp_path])
    monkeypatch.delitem(sys.modules, "numba", raising=False)
    monkeypatch.setenv("TMPDIR", "")
    monkeypatch.setenv("NUMBA_CACHE_DIR", "")
    name = f"tcfdnet-kernels-{os.geteuid()}"
    (tmp_path / "open" / name).mkdir(parents=True)
    (tmp_path / "open" / name).chmod(0o777)
    (tmp_path / "linked").mkdir(0o700)
    (tmp_path / "linked" / name).symlink_to(tmp_path / "linked")
    kernel_cache.ensure_kernel_cache()
    assert os.environ["NUMBA_CACHE_DIR"] == str(tmp_path / name)
