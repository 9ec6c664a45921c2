"""What commands call. While a daemon answers, neither numpy nor the model is loaded here."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Literal

from hookclient import paths
from waysd.base import daemon_client
from waysd.base.terminal import indexing_bar
from waysd.engine.frame import Frame
from waysd.workspace.ranking.values import (
    ROUTE,
    Catalog,
    Row,
    Scored,
    Speech,
    Step,
    Target,
    WayInfo,
    surroundings,
)

if TYPE_CHECKING:
    from waysd.workspace.ranking.answers import Answerer

ModelLane = Literal["en", "multi"]

_BATCH = 100
# A daemon that is stuck must not cost much more than doing without it.
_PROGRESS_SECONDS = 5
_ANSWER_SECONDS = 120


class Scorer(ExitStack):
    """Use as a context manager. It never starts a daemon, and records nothing."""

    def __init__(self, answerer: "Answerer | None" = None) -> None:
        """With an `answerer`, no daemon is asked."""
        super().__init__()
        self._local = answerer

    @property
    def uses_daemon(self) -> bool:
        return self._local is None

    def catalog(self, target: Target, *, indexed: bool = True) -> Catalog:
        """Unless `indexed`, it comes at once, needs no model, and may lack the index's summary."""
        if indexed:
            found = self._ask(target, "catalog")
        else:
            found = self._send(target, "listing", {}, _PROGRESS_SECONDS)["answer"]
        return Catalog(**found | {"ways": {way["id"]: WayInfo(**way) for way in found["ways"]}})

    def rank(
        self,
        target: Target,
        frames: Sequence[Frame],
        *,
        explain: bool = False,
        thresholds: Sequence[float] = (),
    ) -> list[Scored]:
        """Each frame as the first of a session. It is embedded once, whatever the `thresholds`."""
        scored = []
        for start in range(0, len(frames), _BATCH):
            batch = [_as_fields(frame) for frame in frames[start : start + _BATCH]]
            for one in self._ask(target, "rank", frames=batch, explain=explain, bars=thresholds):
                rows = [Row(*row) for row in one["rows"]]
                fired_at = dict(zip(thresholds, one["fired_at"], strict=True))
                accepted = one.get("offer", ""), one.get("from_reply", ())
                scored.append(Scored(rows, one["surface"], one["chunks"], fired_at, *accepted))
        return scored

    def play(self, target: Target, way: str, steps: Sequence[Step], branch: str) -> Speech:
        """As a session of its own. It needs no model."""
        arguments: dict[str, object] = {"way_id": way, "branch": branch}
        arguments["steps"] = list(map(asdict, steps))
        return Speech(**self._send(target, "play", arguments, _ANSWER_SECONDS)["answer"])

    def cosines(
        self, target: Target, texts: Sequence[str], others: Sequence[str], model: ModelLane = "en"
    ) -> list[list[float]]:
        """A row for each of `texts`, a column for each of `others`, whose vectors are cached."""
        found: list[list[float]] = self._ask(
            target, "cosines", texts=texts, others=others, model=model
        )
        return found

    def alias_cosines(self, target: Target, texts: Sequence[str]) -> list[dict[str, float]]:
        """For each text, its cosine with each way that has an alias."""
        aliases = self._aliases(target)
        rows = self.cosines(target, texts, list(aliases.values()))
        return [dict(zip(aliases, row, strict=True)) for row in rows]

    def sibling_cosines(self, target: Target) -> dict[str, dict[str, float]]:
        """Each way's alias against each other's, and its own."""
        aliases = self._aliases(target)
        rows = self.alias_cosines(target, list(aliases.values()))
        return dict(zip(aliases, rows, strict=True))

    def _aliases(self, target: Target) -> dict[str, str]:
        ways = self.catalog(target, indexed=False).ways.values()
        return {way.id: way.alias for way in ways if way.alias}

    def _ask(self, target: Target, question: str, **arguments: object) -> Any:
        with ExitStack() as shown:
            update = None
            while True:
                reply = self._send(target, "progress", {}, _PROGRESS_SECONDS)
                if "answer" in reply:
                    reply = self._send(target, question, arguments, _ANSWER_SECONDS)
                if "answer" in reply:
                    return reply["answer"]
                update = update or shown.enter_context(indexing_bar())
                update(*reply["indexing"])

    def _send(
        self, target: Target, question: str, arguments: dict[str, object], seconds: float
    ) -> dict[str, Any]:
        request = {
            "target": asdict(target),
            "claude_dir": paths.claude_dir(),
            "surroundings": surroundings(target),
            "question": question,
            "arguments": arguments,
        }
        if self._local is None:
            # The daemon's error may be its own, such as a model that only this process can find.
            if reply := daemon_client.ask(ROUTE, request, seconds):
                return dict(reply)
            self._local = self._in_process()
        return self._local.answer(request)

    def _in_process(self) -> "Answerer":
        import logging

        from waysd.workspace.library import Library
        from waysd.workspace.ranking.answers import Answerer

        # What the daemon would log either is raised here, or costs only time.
        logging.getLogger("waysd").addHandler(logging.NullHandler())
        library = Library()
        self.callback(library.close)
        return Answerer(library)


def _as_fields(frame: Frame) -> dict[str, Any]:
    """No host sent it, so it has the usual habits."""
    return {name: value for name, value in asdict(frame).items() if name != "habits"}
