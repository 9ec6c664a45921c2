"""A cache whose values are renewed in place, each under a lock of its own."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

_K = TypeVar("_K")
_V = TypeVar("_V")


class Recent(Generic[_K, _V]):
    """A thread-safe mapping that forgets what was used least recently."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._items: OrderedDict[_K, _V] = OrderedDict()
        self._used: dict[_K, float] = {}
        self._lock = threading.Lock()
        self._key_locks: WeakValueDictionary[_K, threading.Lock] = WeakValueDictionary()

    def refresh(self, key: _K, renew: Callable[[_V | None], _V]) -> _V:
        """Replace a value with what `renew` makes of it. Only callers of the same key wait."""
        with self._lock:
            key_lock = self._key_locks.setdefault(key, threading.Lock())
        with key_lock:
            value = renew(self._items.get(key))
            with self._lock:
                self._items[key], self._used[key] = value, time.monotonic()
                self._items.move_to_end(key)
                if len(self._items) > self._capacity:
                    del self._used[self._items.popitem(last=False)[0]]
        return value

    def discard(self, key: _K) -> None:
        with self._lock:
            self._items.pop(key, None)
            self._used.pop(key, None)

    def forget(self, *, unused_since: float) -> None:
        with self._lock:
            for key in [key for key, at in self._used.items() if at <= unused_since]:
                del self._items[key], self._used[key]

    def known_values(self) -> list[_V]:
        with self._lock:
            return list(self._items.values())

    def known_keys(self) -> list[_K]:
        with self._lock:
            return list(self._items)
