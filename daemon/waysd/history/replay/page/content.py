"""What the page says: its totals, and a row for each thing that happened in each turn."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from waysd.base.errors import UserError
from waysd.engine.lanes import BY_KIND
from waysd.history.replay import story
from waysd.history.replay.difference import Change, Difference
from waysd.history.replay.session import Session
from waysd.history.replay.story import SHOWINGS, Line, Told, Totals
from waysd.hosts.known import title_of
from waysd.record import stored
from waysd.record.formats import MAIN_AGENT
from waysd.record.log import seconds
from waysd.record.stored import Turn

Json = dict[str, Any]
_EXCERPT = 110
_MISSES = ("near miss", "vetoed", "blocked")


def content(session: Session, way: str, simulation: str, difference: Difference | None) -> Json:
    pairs = list(zip(session.turns, story.tell(session), strict=True))
    changes: dict[str, list[Change]] = {}
    if difference:
        for change in difference.changes:
            changes.setdefault(change.frame, []).append(change)
        # A call that no way has a use for any more is not decided again, but its loss counts.
        for frame in changes.keys() - {turn.frame for turn in session.turns}:
            told = replace(difference.headings[frame], lines=[], top=[])
            pairs.append((Turn(told.ts, told.agent, frame=frame), told))
        pairs.sort(key=lambda pair: pair[0].frame)
    pairs = [(t, replace(told, lines=[x for x in told.lines if way in x.way])) for t, told in pairs]
    rows = _Rows(session, is_simulated=bool(simulation), is_edited=bool(difference))
    turns = [_turn(t, told, rows.of(t, told, changes.get(t.frame, []))) for t, told in pairs]
    if way and not any(turn.get("rows") for turn in turns):
        raise UserError(f"no way with `{way}` in its id fired or came close in this session")
    remarks = simulation, difference and difference.totals, story.filter_remark(way)
    skipped = str(session.skipped) and f"skipped: {session.skipped}"
    return {
        "simulated": bool(simulation),
        "compared": bool(difference),
        "filtered": bool(way),
        "remarks": list(filter(None, (*remarks, *session.notes, skipped))),
        "project": session.project,
        "host": title_of(session.host),
        "totals": asdict(Totals.of(told for _, told in pairs)),
        "turns": turns,
        "texts": list(rows.texts),
    }


def _turn(turn: Turn, told: Told, rows: list[Json]) -> Json:
    who = f"subagent {told.subagent[:8]}" if told.subagent else "subagent"
    excerpt = story.excerpt(told, _EXCERPT)
    fields = {
        "number": told.number,
        "time": seconds(told.ts),
        "subagent": told.agent != MAIN_AGENT and who,
        "label": told.label,
        "excerpt": f"({told.note})" if told.note else excerpt,
        "text": told.label != "session" and told.text,
        "compaction": told.compaction,
        "fit": told.fit,
        "silence": told.silence,
        "muted": turn.detail.get("inputs", {}).get("muted"),
        "top": [[row["way"], row["probability"]] for row in told.top],
        "rows": rows,
    }
    return {name: value for name, value in fields.items() if value} | {"position": told.position}


class _Rows:
    def __init__(self, session: Session, *, is_simulated: bool, is_edited: bool) -> None:
        self._session, self._is_simulated, self._is_edited = session.id, is_simulated, is_edited
        self._stored = {} if is_simulated else stored.texts(session.id)
        self.texts: dict[str, int] = {}  # each once, with its place

    def of(self, turn: Turn, told: Told, changes: list[Change]) -> list[Json]:
        rows, decided = [], story.decisions_of(turn)
        changed = {(change.way, change.check): change for change in changes}
        for line in told.lines:
            key = line.way, line.verb == "check" or line.why.startswith(story.ABOUT_CHECK)
            row: Json = {"verb": line.verb, "way": line.way, "why": line.why}
            row |= {"tokens": line.tokens, "matched": line.matched}
            row["commands"] = list(self._commands(turn, line))
            row = {name: value for name, value in row.items() if value}
            if line.verb in SHOWINGS:
                row |= self._sent(turn, decided.get(key, {}))
            if line.verb not in ("judge", "script") and (change := changed.pop(key, None)):
                row |= {"change": change.change, "how": change.in_words}
            rows.append(row)
        return rows + [
            {"verb": "silent", "way": gone.way, "change": gone.change, "how": gone.in_words}
            for gone in changed.values()
        ]

    def _sent(self, turn: Turn, decision: Json) -> Json:
        found = {"sent": True, "file": decision.get("file")}
        if text := decision.get("text") or self._stored.get(decision.get("sent", "")):
            return found | {"text": self.texts.setdefault(text, len(self.texts))}
        if not turn.kind or "sent" in decision:
            why = "the store does not have it"
        elif turn.detail.get("no_text"):
            why = "`store_text: false` was set"
        else:
            why = "the release that recorded this turn kept none"
        return found | {"unkept": f"The text was not kept: {why}."}

    def _commands(self, turn: Turn, line: Line) -> Iterator[tuple[str, str]]:
        if self._is_edited or not (line.way + self._session).isprintable():
            return
        way = "-- " * line.way.startswith("-") + quoted(line.way)
        at = f"--session {quoted(self._session)} --turn {turn.number} {way}"
        lane = BY_KIND.get(turn.kind)
        # Feedback teaches only from a prompt that is stored.
        can_learn = lane and lane.is_prose and turn.detail.get("text") and not self._is_simulated
        if can_learn and line.verb in SHOWINGS and line.trigger != "state":
            yield "Not on prompts like this one", f"hookclient feedback wrong {at}"
        if can_learn and line.verb in _MISSES:
            yield "Fire on prompts like this one", f"hookclient feedback missed {at}"
        if line.verb in SHOWINGS:
            yield "Never, until you unmute it", f"hookclient mute {way}"


def quoted(word: str) -> str:
    """For fish too, which unlike sh gives a backslash a meaning inside single quotes."""
    parts = filter(None, re.split(r"(['\\])", word))
    return "".join(f"\\{part}" if part in "'\\" else shlex.quote(part) for part in parts) or "''"
