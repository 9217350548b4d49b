"""One sensor's embeddings with their labels."""

from collections.abc import Sequence

import numpy as np

from tcfdnet.errors import TcfdnetError

Labels = Sequence[str] | np.ndarray


class Embeddings:
    """Row i of `vectors` (walks, parts, dim) is the walk `subject[i]/condition[i]/view[i]`.

    A walk that one sensor did not see is simply absent from that sensor's `Embeddings`.
    """

    def __init__(self, vectors: np.ndarray, subject: Labels, condition: Labels, view: Labels) -> None:
        self.vectors = np.asarray(vectors)
        self.subject, self.condition, self.view = (np.asarray(x).astype(str) for x in (subject, condition, view))
        if self.vectors.ndim != 3 or self.vectors.dtype.kind != "f" or 0 in self.vectors.shape[1:]:
            raise TcfdnetError(
                f"Embeddings must be floating-point (walks, parts, dim), not {self.vectors.dtype} {self.vectors.shape}."
            )
        for name in ("subject", "condition", "view"):
            if (shape := getattr(self, name).shape) != (len(self),):
                raise TcfdnetError(f"There are {len(self):,} embeddings, but {name} has shape {shape}.")
        # Also false for NaN. Larger values would overflow float32 when squared.
        usable = np.maximum(self.vectors.max(axis=(1, 2)), -self.vectors.min(axis=(1, 2))).astype(float) < 1e15
        if not usable.all():
            raise TcfdnetError(
                f"{np.count_nonzero(~usable):,} embeddings are not finite, "
                f"the first being that of {self.name(int(usable.argmin()))}."
            )

    def __len__(self) -> int:
        return len(self.vectors)

    def take(self, rows: np.ndarray) -> "Embeddings":
        return Embeddings(self.vectors[rows], self.subject[rows], self.condition[rows], self.view[rows])

    def name(self, row: int) -> str:
        return f"{self.subject[row]}/{self.condition[row]}/{self.view[row]}"
