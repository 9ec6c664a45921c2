"""The gate's part in one prompt's hook call."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from waysd.engine.decide import decide
from waysd.engine.decision import Decision
from waysd.engine.evidence import Evidence
from waysd.engine.frame import Frame
from waysd.engine.judgement import Judgement
from waysd.engine.state import AgentState
from waysd.judge.gate import Gate, MatchedPrompt
from waysd.judge.ruling import Ruling
from waysd.record.events import Event, Origin
from waysd.record.formats import PROBE_PREFIX
from waysd.session.call import Call


class CallGate:
    def __init__(
        self, gate: Gate, call: Call, origin: Origin, frame: Frame, state: AgentState, window: int
    ) -> None:
        self._gate, self._call, self._origin, self._frame = gate, call, origin, frame
        self._state, self._window = state, window
        self._case: MatchedPrompt | None = None
        self._ruling: Ruling | None = None

    def verdicts(self, evidence: Evidence) -> Mapping[str, Judgement]:
        """Those to enforce. It may wait on the network, so no lock may be held."""
        if self._gate.current() is None or self._origin.session.startswith(PROBE_PREFIX):
            return {}
        settings = self._call.workspace.settings

        def trial(verdicts: Mapping[str, Judgement]) -> Sequence[Decision]:
            judged = replace(evidence, verdicts=verdicts)
            return decide(judged, self._state, self._window, settings).decisions

        self._case = MatchedPrompt(self._origin, self._frame, evidence, settings, trial)
        self._ruling = self._gate.rule(self._case, self._call.caller.deadline)
        return self._ruling.verdicts() if self._ruling else {}

    def keep_for_second_call(self) -> None:
        if self._case and self._ruling:
            self._gate.hold(self._case, self._ruling)

    def events(self, decisions: Sequence[Decision]) -> list[Event]:
        return list(self._ruling.events(self._origin, decisions)) if self._ruling else []

    def follow_up(self) -> None:
        if self._case:
            self._gate.follow_up(self._case, self._ruling)
