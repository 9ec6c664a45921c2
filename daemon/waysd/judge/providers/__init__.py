"""The ways of reaching a judge. Each turns a question into an answer, or a named failure."""

import threading
import time
from typing import TYPE_CHECKING

from waysd.hosts.claude.client import Client
from waysd.judge.cost import Answer
from waysd.judge.presets import CLAUDE_CODE
from waysd.judge.providers import claude_code
from waysd.judge.question import JudgeError, Question
from waysd.judge.settings import Profile

if TYPE_CHECKING:
    from waysd.judge.providers.http import Http


class Providers:
    """Holds what outlives a call. httpx is loaded at the first one: most daemons make none."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._http: Http | None = None
        self._clients: dict[Profile, Client] = {}
        self._closed = False

    def ask(
        self, profile: Profile, key: str, question: Question, seconds: float, deadline: float
    ) -> Answer:
        """Gives up after `seconds`, or at the Unix time `deadline`. Raises JudgeError."""
        from waysd.judge.providers import apis, http

        with self._lock:
            if self._closed:
                raise JudgeError("agent_stopping", is_free=True)
            if profile.provider != CLAUDE_CODE:
                self._http = connections = self._http or http.Http()
            elif profile not in self._clients:
                self._clients[profile] = claude_code.client_for(profile)
        seconds = min(seconds, deadline - time.time())
        if profile.provider == CLAUDE_CODE:
            return claude_code.ask(self._clients[profile], profile, question, seconds)
        ask = apis.anthropic if profile.provider == "anthropic" else apis.openai
        return ask(connections, profile, key, question, seconds)

    def close(self) -> None:
        """Ends the calls in flight."""
        with self._lock:
            self._closed, connections, self._http = True, self._http, None
        for client in self._clients.values():
            client.kill()
        if connections:
            connections.close()
