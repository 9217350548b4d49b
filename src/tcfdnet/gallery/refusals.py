"""Refusals that a caller can act on."""

from tcfdnet.errors import TcfdnetError


class NeedsConfirming(TcfdnetError):
    """It looks like a mistake, so nothing was stored. The same call with `confirm=True` goes ahead."""

    def __init__(self, *doubts: str) -> None:
        super().__init__(*doubts)
        self.doubts = list(doubts)

    def __str__(self) -> str:
        return " ".join([*self.doubts, "Nothing was stored. If this is right, repeat it with --confirm."])


class Stale(TcfdnetError):
    """The gallery is no longer as the caller saw it, so nothing was done."""

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} changed since this was shown, so nothing was done. Look again, then repeat it.")
