"""An ordered map over worker processes that reads its input only as fast as it is used."""

import gc
import multiprocessing
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import islice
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
        yield from (_call_without_gc(function, item) for item in items)
        return
    # The function carries the vocabularies, so it is sent once and not with every item.
    with ProcessPoolExecutor(workers, initializer=_set_function, initargs=(function,)) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(_call_function, item))
            if len(pending) > 3 * workers:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()


def _call_without_gc(function: Callable[[Item], Result], item: Item) -> Result:
    """A chunk is thousands of tuples that die together. Collecting meanwhile would scan them, and all of torch."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        return function(item)
    finally:
        if enabled:
            gc.enable()


def _set_function(function: Callable[[Any], Any]) -> None:
    global _worker_function
    _worker_function = function
    gc.freeze()  # A collection would make a forked worker copy its parent's pages.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """The pool's workers would wait for ever on a parent that was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call_function(item: Any) -> Any:
    return _call_without_gc(_worker_function, item)
