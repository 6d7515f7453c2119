"""An ordered map over worker processes that reads its input only as fast as it is used."""

import multiprocessing
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from multiprocessing.pool import AsyncResult
from typing import Any, TypeVar

__all__ = ["chunked", "ordered_map"]

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker_function: Callable[[Any], Any]


def chunked(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Yield lists of up to `size` items."""
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def ordered_map(function: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    """Like `Pool.imap`, which would read a whole corpus into its queue."""
    if workers <= 1:
        yield from map(function, items)
        return
    # The function carries the vocabularies, so it is sent once and not with every item.
    with multiprocessing.Pool(workers, _set_function, (function,)) as pool:
        pending: deque[AsyncResult[Result]] = deque()
        for item in items:
            pending.append(pool.apply_async(_call_function, (item,)))
            if len(pending) > 3 * workers:
                yield pending.popleft().get()
        for result in pending:
            yield result.get()


def _set_function(function: Callable[[Any], Any]) -> None:
    global _worker_function
    _worker_function = function


def _call_function(item: Any) -> Any:
    return _worker_function(item)
