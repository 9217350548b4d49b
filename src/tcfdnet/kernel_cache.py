"""Where Numba keeps compiled kernels. It crashes if it has nowhere, as under a service with no home."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

TEMPORARY = "/tmp", "/dev/shm"  # a read-only container still has the second


def ensure_kernel_cache() -> None:
    """Give Numba a private temporary folder if it can write to none of its own places."""
    if os.name != "posix" or any(place and _can_write(Path(place)) for place in _numbas_places()):
        return
    for parent in filter(None, [os.environ.get("TMPDIR"), *TEMPORARY]):
        folder = Path(parent, f"tcfdnet-kernels-{os.geteuid()}")
        with suppress(OSError):
            folder.mkdir(mode=0o700, exist_ok=True)
            # Numba runs what it finds there, so a folder or link that anyone else could have filled is passed over.
            status = folder.lstat()
            if (status.st_uid, status.st_mode & ~stat.S_ISGID) == (os.geteuid(), stat.S_IFDIR | 0o700):
                os.environ["NUMBA_CACHE_DIR"] = str(folder)
                if "numba" in sys.modules:
                    sys.modules["numba"].config.reload_config()
                return


def _numbas_places() -> list[str | Path | None]:
    beside_the_code = Path(__file__).parent / "preprocess" / "__pycache__"
    # Unlike Path's, this `expanduser` does not raise for a user who has no entry in /etc/passwd.
    users_own = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return [os.environ.get("NUMBA_CACHE_DIR"), beside_the_code, Path(users_own, "numba")]


def _can_write(folder: Path) -> bool:
    """Whether it is a writable folder, or can be made."""
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK) or path == path.parent)
    return os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir()
