"""Each agent's state: in memory, where it is changed atomically, with the store behind it."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from waysd.engine.state import AgentState
from waysd.record.events import Origin
from waysd.record.formats import PROBE_PREFIX
from waysd.record.store import Store
from waysd.workspace.recent import Recent

_WARM_AGENTS = 512


class Sessions:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._states: Recent[tuple[str, str], AgentState] = Recent(_WARM_AGENTS)
        # Hold this from `get` to `put`: parallel tool calls must not both find a way unseen.
        self.lock = threading.RLock()
        self._saving = threading.Lock()

    def get(self, origin: Origin) -> AgentState:
        key = origin.session, origin.agent
        with self.lock:
            return self._states.refresh(key, lambda known: known or self._store.load_state(*key))

    def put(self, origin: Origin, state: AgentState) -> None:
        with self.lock:
            self._states.refresh((origin.session, origin.agent), lambda _: state)

    def reset(self, session: str | None) -> None:
        """Forget a session's agents, or all. The record marks their next calls as first ones."""
        with self._saving, self.lock:
            for key in self._states.known_keys():
                if session in (None, key[0]):
                    self._states.refresh(key, lambda _: AgentState())
            self._store.clear_states(session)

    def save(
        self, origin: Origin, kind: str, detail: Mapping[str, Any], *, with_text: bool
    ) -> None:
        if origin.session.startswith(PROBE_PREFIX):
            return
        with self._saving:  # or an older state could be written last
            state = self.get(origin)
            state = state if with_text else replace(state, reply="", waiting={})
            self._store.save(origin, state, kind, {**detail, **origin.named_host})
