import errno
import os

import pytest

from tcfdnet import TcfdnetError
from tcfdnet.errors import needs_extra
from tcfdnet.files import atomic_file, atomic_folder


def write(atomic, path, fault=None, **options):
    with atomic(path, **options) as draft:
        (draft / "part" if draft.is_dir() else draft).write_text("new")
        if fault:
            raise fault


@pytest.mark.parametrize("atomic", [atomic_file, atomic_folder])
@pytest.mark.parametrize(
    ("fault", "seen"), [(OSError(errno.ENOSPC, "No space"), TcfdnetError), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_a_fault_leaves_the_old_output_and_nothing_else(tmp_path, atomic, fault, seen):
    (tmp_path / "out").write_text("old")
    with pytest.raises(seen):
        write(atomic, tmp_path / "out", fault, overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("atomic", [atomic_file, atomic_folder])
def test_outputs_are_private_and_not_replaced_unasked(tmp_path, atomic):
    write(atomic, tmp_path / "out")
    assert os.name == "nt" or all(path.stat().st_mode & 0o077 == 0 for path in tmp_path.rglob("*"))
    with pytest.raises(TcfdnetError, match="already exists"):
        write(atomic, tmp_path / "out")


@pytest.mark.parametrize("atomic", [atomic_file, atomic_folder])
def test_what_appears_at_the_path_meanwhile_is_kept(tmp_path, atomic):
    with pytest.raises(TcfdnetError, match="already exists"), atomic(tmp_path / "out") as draft:  # noqa: PT012
        draft.touch()
        (tmp_path / "out").write_text("theirs")
    assert (tmp_path / "out").read_text() == "theirs"


def test_the_working_folder_can_be_an_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(atomic_folder, tmp_path)
    assert os.listdir() == ["part"]  # noqa: PTH208


def test_a_missing_extra_names_its_install_command():
    with pytest.raises(TcfdnetError, match=r'pip install ".\[las\]"'), needs_extra("las", "Reading LAS"):
        import no_such_package  # noqa: F401
