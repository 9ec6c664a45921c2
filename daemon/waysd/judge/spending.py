"""The daily cap. A call is charged before it is made, so neither a crash nor a race can beat it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from hookclient import paths
from waysd.base import files
from waysd.base.errors import UserError
from waysd.judge.question import JudgeError
from waysd.judge.settings import GateSettings

_VERSION = 1


class Spent(BaseModel):
    day: str  # UTC, as in the event log
    usd: float = Field(default=0, ge=0, allow_inf_nan=False)
    calls: int = Field(default=0, ge=0)

    def refusal(self, gate: GateSettings, estimate: float, share: float = 1) -> str:
        """Why one more call would go past `share` of a cap, if it would."""
        if self.calls + 1 > share * gate.daily_cap_calls:
            return "cap: the day's calls are used up"
        usd = share * gate.daily_cap_usd
        if self.usd + estimate > usd or 0 < usd <= self.usd:
            return "cap: the day's money is spent"
        return ""


def ledger_file() -> Path:
    return Path(paths.state_dir(), "judge-spending.json")


def spent_today() -> Spent:
    """Raises JudgeError: a cap that cannot be kept allows nothing."""
    today = Spent(day=time.strftime("%Y-%m-%d", time.gmtime()))
    try:
        stored = Spent.model_validate(files.read_versioned(ledger_file(), _VERSION) or today)
    except (UserError, OSError, ValidationError):
        raise JudgeError(f"io: {ledger_file().name} cannot be read; remove it") from None
    return stored if stored.day == today.day else today


@contextmanager
def _editing() -> Iterator[Spent]:
    try:
        with files.exclusive_edit("judge-spending"):
            yield (spent := spent_today())
            files.write_versioned(ledger_file(), _VERSION, spent.model_dump())
    except OSError:
        raise JudgeError(f"io: {ledger_file().name} cannot be written") from None


def reserve(gate: GateSettings, estimate: float, share: float = 1) -> str:
    """Returns the day that was charged. Raises JudgeError."""
    with _editing() as spent:
        if refusal := spent.refusal(gate, estimate, share):
            raise JudgeError(refusal)
        spent.usd += estimate
        spent.calls += 1
    return spent.day


def correct(day: str, difference: float) -> None:
    """Replace an estimate with the real cost. Failing that, the estimate stands."""
    with suppress(JudgeError), _editing() as spent:
        if spent.day == day:
            spent.usd = max(round(spent.usd + difference, 9), 0)
