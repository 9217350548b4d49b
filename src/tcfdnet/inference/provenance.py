"""What a model's weights have seen. A model is passed around, so it keeps no one's name."""

import hashlib
import secrets
from functools import cached_property

import msgspec


class Provenance(msgspec.Struct, frozen=True):
    simulated: bool = True  # true only if they have seen no real person
    dataset: str = ""  # `Store.identity`
    subjects: list[str] = []  # digests of their ids; the ids themselves without a salt, as in format 1
    steps: int = 0
    salt: str = ""
    populations: dict[str, int] = {}  # of each `Manifest.population`, how many of its first people they have seen

    def without_names(self) -> "Provenance":
        if self.salt:
            return self
        salt = secrets.token_hex(16)
        return msgspec.structs.replace(self, subjects=sorted(_digest(name, salt) for name in self.subjects), salt=salt)


class TrainedSubjects:
    """The people that a model learned from. It can say whether someone is `in` them, and cannot list them."""

    def __init__(self, provenance: Provenance) -> None:
        self._provenance = provenance

    def __contains__(self, name: str) -> bool:
        salt = self._provenance.salt
        return (_digest(name, salt) if salt else name) in self._stored

    @cached_property
    def _stored(self) -> frozenset[str]:
        return frozenset(self._provenance.subjects)


def _digest(name: str, salt: str) -> str:
    return hashlib.sha256(f"{salt}{name}".encode(errors="surrogateescape")).hexdigest()[:16]
