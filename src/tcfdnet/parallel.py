"""Work shared between threads, and between the processes that `torchrun` starts."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor


def is_main_process() -> bool:
    return os.environ.get("RANK", "0") == "0"


def on_threads[Result](function: Callable[..., Result], arguments: Iterable[tuple], threads: int) -> Iterator[Result]:
    """As `Executor.map`, which would take every argument before it gave a result."""
    waiting: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for given in arguments:
            waiting.append(pool.submit(function, *given))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        yield from (result.result() for result in waiting)
