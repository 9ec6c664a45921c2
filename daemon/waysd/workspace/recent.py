"""A cache whose values are renewed in place, each under a lock of its own."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

_K = TypeVar("_K")
_V = TypeVar("_V")


class _Slot(Generic[_V]):
    __slots__ = ("__weakref__", "lock", "used", "value")

    def __init__(self) -> None:
        self.lock, self.used = threading.Lock(), 0.0
        self.value: _V | None = None


class Recent(Generic[_K, _V]):
    """A thread-safe mapping that forgets what was used least recently."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._kept: OrderedDict[_K, _Slot[_V]] = OrderedDict()
        self._lock = threading.Lock()
        # With those that are being filled, or were forgotten while in use.
        self._slots: WeakValueDictionary[_K, _Slot[_V]] = WeakValueDictionary()

    def refresh(self, key: _K, renew: Callable[[_V | None], _V]) -> _V:
        """Replace a value with what `renew` makes of it. Only callers of the same key wait."""
        with self._lock:
            slot = self._kept.get(key) or self._slots.setdefault(key, _Slot())
        with slot.lock:
            value = renew(slot.value)
            with self._lock:
                if slot.value is None:
                    self._kept[key] = slot
                slot.value, slot.used = value, time.monotonic()
                self._kept.move_to_end(key)
                if len(self._kept) > self._capacity:
                    self._kept.popitem(last=False)[1].value = None
        return value

    def discard(self, key: _K) -> None:
        with self._lock:
            if slot := self._kept.pop(key, None):
                slot.value = None

    def forget(self, *, unused_since: float) -> None:
        with self._lock:
            for key in [key for key, slot in self._kept.items() if slot.used <= unused_since]:
                self._kept.pop(key).value = None

    def known_values(self) -> list[_V]:
        with self._lock:
            return [slot.value for slot in self._kept.values() if slot.value is not None]

    def known_keys(self) -> list[_K]:
        with self._lock:
            return list(self._kept)
