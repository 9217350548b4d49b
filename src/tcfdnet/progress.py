"""Progress bars, on standard error so that standard output stays a command's result."""

from collections.abc import Iterable

from rich.console import Console
from rich.progress import track


def with_progress[Item](items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Yield `items` under a bar, which is drawn only on a terminal."""
    console = Console(stderr=True)
    return track(items, description, total, console=console, transient=True, disable=not console.is_terminal)
