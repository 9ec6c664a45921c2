"""A session as the object that `ways session replay --json` prints in agent-ways."""

from collections import Counter
from typing import Any

from waysd.history.replay.session import Session, is_showing, without_undelivered
from waysd.record.formats import MAIN_AGENT
from waysd.record.log import Event, number, seconds

Json = dict[str, Any]

# A "frame" there is a run of events at most this far apart, whichever hook calls they came from.
_FRAME_GAP_SECONDS = 3
_DEFAULT_WINDOW = 200_000
_OLD = {"is_new": False, "is_redisclosed": False}


def build(session: Session, *, matched: bool = False, way: str = "") -> Json:
    """`matched` adds the ways that the judge blocked. `way` is part of the ids to keep."""
    events = [
        e for e in without_undelivered(session.events) if way in e.get("way", e.get("check", way))
    ]
    windows = [turn.detail.get("window") for turn in session.turns]
    logged = [number(event, "context_window") for event in events]
    window = next(filter(None, reversed(logged + windows)), _DEFAULT_WINDOW)
    frames, near_misses = _frames(events, window, matched=matched)
    return {
        "session": session.id,
        "project": session.project,
        "context_window_k": _thousands(window),
        "summary": _summary(events, frames),
        "frames": frames,
        "near_misses": near_misses,
    }


def _thousands(tokens: float | None) -> int:
    return int(tokens or 0) // 1000


def _resets(event: Event) -> bool:
    return event["event"] == "session_start" and event.get("agent_id", MAIN_AGENT) == MAIN_AGENT


def _runs(events: list[Event]) -> list[list[Event]]:
    runs: list[list[Event]] = []
    for event in events:
        gap = seconds(event["ts"]) - seconds(runs[-1][-1]["ts"]) if runs else None
        if gap is None or gap > _FRAME_GAP_SECONDS or _resets(event):
            runs.append([])
        runs[-1].append(event)
    return runs


def _frames(events: list[Event], window: float, *, matched: bool) -> tuple[list[Json], list[Json]]:
    frames, near_misses = [], []
    active: dict[tuple[str, str], Json] = {}
    epoch, position = 0, 0.0
    for run in _runs(events):
        if _resets(run[0]):
            active, epoch, position = {}, 0, 0.0
        epoch += 1
        active = {
            key: way | _OLD if way["is_new"] or way["is_redisclosed"] else way
            for key, way in active.items()
        }
        for event in run:
            agent = event.get("agent_id", MAIN_AGENT)
            if agent == MAIN_AGENT:
                position = number(event, "token_position") or position
            if is_showing(event):
                active[event["way"], agent] = _active_way(event, epoch, window)
            elif (
                event["event"] == "check_fired"
                and (key := (event.get("check", ""), agent)) in active
            ):
                active[key] = active[key] | {"check_fires": active[key]["check_fires"] + 1}
            elif event["event"] == "way_nearmiss":
                figures = ("prob_en", "prob_multi", "tau_s", "margin")
                about = {"epoch": epoch, "timestamp": event["ts"], "way": event.get("way", "")}
                near_misses.append(about | {name: number(event, name) for name in figures})
        blocked = []
        for event in _named(run, "way_judged"):
            key = event.get("way", ""), event.get("agent_id", MAIN_AGENT)
            verdict = {name: event[name] for name in ("p_yes", "ancestor") if name in event}
            if event.get("verdict") == "block":
                about = _active_way({"way": "", **event}, epoch, window)
                blocked.append(about | verdict | {"outcome": "blocked"})
            elif key in active:
                doubted = event.get("verdict") == "would_block"
                active[key] = (
                    active[key] | verdict | ({"outcome": "would_block"} if doubted else {})
                )
        frame: Json = {
            "epoch": epoch,
            "timestamp": run[0]["ts"],
            "elapsed_secs": int(seconds(run[0]["ts"]) - seconds(events[0]["ts"])),
            "token_position_k": _thousands(position),
            "active_ways": [*active.values(), *(blocked if matched else ())],
            "new_events": [f"{e['way']} ({e.get('trigger', '')})" for e in run if is_showing(e)],
        }
        if withheld := _named(run, "injection_suppressed"):
            frame["suppressed"] = [
                {k: e.get(k) for k in ("switch", "lane", "agent")} for e in withheld
            ]
        frames.append(frame)
    return frames, near_misses


def _active_way(event: Event, epoch: int, window: float) -> Json:
    agent = event.get("agent_id", MAIN_AGENT)
    return {
        "id": event["way"],
        "trigger": event.get("trigger", ""),
        "epoch_fired": epoch,
        "token_pos_k": _thousands(number(event, "token_position")),
        "check_fires": 0,
        "is_new": event["event"] == "way_fired",
        "is_redisclosed": event["event"] == "way_redisclosed",
        "refire_threshold_k": _thousands(number(event, "refire_threshold") or window / 4),
        "outcome": "injected",
        **({} if agent == MAIN_AGENT else {"agent_id": agent}),
    }


def _named(events: list[Event], name: str) -> list[Event]:
    return [event for event in events if event["event"] == name]


def _tally(events: list[Event], key: str) -> dict[str, int]:
    counts = Counter(event.get(key, "") for event in events)
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _summary(events: list[Event], frames: list[Json]) -> Json:
    fires, withheld = _named(events, "way_fired"), _named(events, "injection_suppressed")
    dispatches = _tally(withheld, "lane").get("task", 0)
    return {
        "epochs": len(frames),
        "duration_secs": int(seconds(events[-1]["ts"]) - seconds(events[0]["ts"])) if events else 0,
        "distinct_ways": len({event["way"] for event in events if is_showing(event)}),
        "total_fires": len(fires),
        "redisclosures": len(_named(events, "way_redisclosed")),
        "checks_fired": len(_named(events, "check_fired")),
        "near_misses": len(_named(events, "way_nearmiss")),
        "trigger_breakdown": _tally(fires, "trigger"),
        "top_ways": [{"way": way, "fires": n} for way, n in _tally(fires, "way").items()][:15],
        "gate": _gate(events),
        "suppressed": {
            "total": len(withheld),
            "dispatches": dispatches,
            "agents": len(withheld) - dispatches,
            "by_switch": _tally(withheld, "switch"),
        },
    }


def _gate(events: list[Event]) -> Json:
    judged = _named(events, "way_judged")
    verdicts = _tally(judged, "verdict")
    times = sorted(filter(None, (number(event, "gate_ms") for event in judged)))
    fallbacks = (e.get("reason", "").partition(":")[0] for e in _named(events, "gate_fallback"))
    return {
        "judged": len(judged),
        "passed": verdicts.get("pass", 0),
        "blocked": verdicts.get("block", 0),
        "would_block": verdicts.get("would_block", 0),
        "unjudged": sum(int(number(e, "unjudged") or 0) for e in _named(events, "gate_capped")),
        "fallbacks": dict(Counter(fallbacks)),
        "gate_ms_p50": int(times[len(times) // 2]) if times else None,
        "gate_ms_p95": int(times[len(times) * 95 // 100]) if times else None,
        "blocked_ways": _tally([e for e in judged if e.get("verdict") == "block"], "way"),
    }
