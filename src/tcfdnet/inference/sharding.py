"""Share work between the processes that `torchrun` starts."""

import atexit
import os
from collections.abc import Callable, Sequence

import numpy as np

from tcfdnet.errors import TcfdnetError


def map_across_processes[Item](work: Callable[[Sequence[Item]], np.ndarray], items: Sequence[Item]) -> np.ndarray:
    """Run `work` on this process's share of `items`, and return every process's rows, in order.

    Every process must make the same call. A refusal in one is raised in all, so that none is left waiting.
    """
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        return work(items)
    import torch.distributed as distributed

    if not distributed.is_initialized():
        distributed.init_process_group("gloo")
        atexit.register(distributed.destroy_process_group)
    rank, processes = distributed.get_rank(), distributed.get_world_size()
    own: np.ndarray | TcfdnetError
    try:
        own = work(items[rank * len(items) // processes : (rank + 1) * len(items) // processes])
    except TcfdnetError as refusal:
        own = refusal
    shares: list = [None] * processes
    distributed.all_gather_object(shares, own)
    for share in shares:
        if isinstance(share, TcfdnetError):
            raise share
    return np.concatenate(shares)
