"""What a run has spent, and whether it can afford another call."""

import math
import threading

_SMALLEST_BUDGET = 1e-6


class Purse:
    """A call in flight counts at its whole budget, so that parallel calls cannot pass the cap."""

    def __init__(self, cap: float | None) -> None:
        self.cap = cap
        self.spent = 0.0
        self.unreported = 0.0  # the budgets of calls that ended without naming their cost
        self._in_flight: list[float] = []
        self._dearest = 0.0
        self._changed = threading.Condition()

    def reserve(self, budget: float) -> float | None:
        """Wait for room. Returns the budget to give the call, or None once the cap is reached."""
        with self._changed:
            self._changed.wait_for(lambda: not self._in_flight or self._room() >= budget)
            room = self._room()
            # A budget is checked only after the money has gone, so a remnant is not worth a try.
            if room < min(budget, max(self._dearest, _SMALLEST_BUDGET)):
                return None
            self._in_flight.append(granted := min(budget, room))
            return granted

    def settle(self, granted: float, cost: float | None) -> None:
        with self._changed:
            self._in_flight.remove(granted)
            if cost is None:
                self.unreported += granted
            else:
                self.spent += cost
                self._dearest = max(self._dearest, cost)
            self._changed.notify_all()

    def _room(self) -> float:
        cap = math.inf if self.cap is None else self.cap
        return round(cap - self.spent - self.unreported - sum(self._in_flight), 9)
