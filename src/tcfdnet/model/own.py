"""A user's own network, encoder or loss, which a recipe names as `module:Class`.

A recipe that is trained asks for its code to run. A model folder only names it, so there it needs `TCFDNET_TRUST`.
"""

import inspect
import os
import pkgutil
import sys
from typing import Any

from torch import Tensor, nn

from tcfdnet.config import Recipe
from tcfdnet.errors import TcfdnetError

TRUST_VARIABLE = "TCFDNET_TRUST"
_asked_for: set[str] = set()


def trust_parts_of(recipe: Recipe) -> None:
    _asked_for.update((recipe.model.network, recipe.model.encoder, recipe.loss.own))


def own_part(name: str, *arguments: Any, **options: Any) -> nn.Module:
    module = name.partition(":")[0]
    if name not in _asked_for and module not in os.environ.get(TRUST_VARIABLE, "").replace(" ", "").split(","):
        raise TcfdnetError(
            f"Running this model in PyTorch would import the Python module {module}. If you trust that code, "
            f"set {TRUST_VARIABLE}={module}. Its graphs run on a CPU without it."
        )
    if "" not in sys.path:  # the working folder, which an installed command does not search; last, to shadow nothing
        sys.path.append("")
    try:
        kind = pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise TcfdnetError(
            f"Cannot import {name}: {error}. The module must be installed, on PYTHONPATH, or in the working folder."
        ) from error
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise TcfdnetError(f"{name} must be a subclass of torch.nn.Module.")
    try:
        inspect.signature(kind).bind(*arguments, **options)
    except TypeError as error:
        raise TcfdnetError(f"{name} does not fit its arguments and options: {error}. See docs/own-parts.md.") from error
    return kind(*arguments, **options)


def checked(output: Any, name: str, shape: tuple[int, ...]) -> Tensor:
    """What the part `name` returned, if it is a tensor of that shape."""
    if not isinstance(output, Tensor) or output.shape != shape:
        found = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
        raise TcfdnetError(f"{name} must return a tensor of shape {shape}, not {found}. See docs/own-parts.md.")
    return output
