"""Reading a transcript from its end, so that its length does not matter."""

from collections.abc import Iterator
from itertools import takewhile

from waysd.base.redaction import clean
from waysd.hosts.host import Usage
from waysd.hosts.jsonl import Row, count_at, rows_from_end
from waysd.matching.text import both_ends

# Screenshots and tool results can put megabytes after the last reply.
_USAGE_REACH = 16 * 1024 * 1024
_RESULT_REACH = 2 * 1024 * 1024
_PROSE_REACH = 64 * 1024
_REPLY_REACH = 256 * 1024
_COMPARED_CHARACTERS = 80
_USAGE_KEYS = (
    "input_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
    "output_tokens",
)
_USAGE_CUES = (b'"usage"', b'"compact_boundary"')
_MESSAGE_CUES = (b'"assistant"', b'"user"')
_GUIDANCE_CUE = b'Guidance \\"'

_SYNTHETIC = "<synthetic>"
_CLEAR = "<command-name>/clear<"
_NO_NEW_TURN = ("[Request interrupted", "<local-command", "<command-", "<system-reminder", "<bash-")


def last_usage(transcript: str) -> Usage | None:
    return next(_usages(transcript), None)


def first_usage(transcript: str) -> int | None:
    this_context = list(takewhile(lambda usage: not usage.is_estimate, _usages(transcript)))
    return this_context[-1].tokens if this_context else None


def _usages(transcript: str) -> Iterator[Usage]:
    return filter(None, map(usage_in, rows_from_end(transcript, _USAGE_REACH, _USAGE_CUES)))


def rewound(transcript: str, since: int) -> tuple[int, ...] | None:
    """A rewind deletes no row. It leaves them off the chain of parents of the latest reply."""
    left: dict[object, set[int]] = {}  # each reply that is off the chain, with its readings
    kept: set[object] = set()
    parent = None
    has_passed = left_a_prompt = has_thought = False
    for row in rows_from_end(transcript, _RESULT_REACH, (b'"parentUuid"', *_USAGE_CUES)):
        usage, kinds = usage_in(row), [block.get("type") for block in blocks_in(row)]
        if usage and usage.is_estimate:
            return ()
        if not (usage or kept):
            continue
        has_thought |= "thinking" in kinds or "redacted_thinking" in kinds
        is_on_chain = not kept or (parent is not None and row.get("uuid") == parent)
        if is_on_chain:
            parent = row.get("parentUuid")
        elif row.get("type") == "user" and "tool_result" not in kinds:
            left_a_prompt = True
        if not usage:
            continue
        has_passed |= usage.tokens == since
        # Each block of a reply is a row, and with parallel calls only some are on the chain.
        reply = str(row["message"].get("id") or row.get("uuid"))
        if is_on_chain:
            kept.add(reply)
            left.pop(reply, None)
        elif reply not in kept:
            left.setdefault(reply, set()).add(usage.tokens)
        if has_passed and not row.get("parentUuid") and not (is_on_chain and len(kept) > 1):
            return () if has_thought else None
        if has_passed and is_on_chain:
            # What a prompt brings is marked at the reply before it.
            fork = [usage.tokens] if left and left_a_prompt else []
            return tuple(sorted(set(fork).union(*left.values())))
    is_back_at_the_start = parent is None and has_passed
    return tuple(sorted(set[int]().union(*left.values()))) if is_back_at_the_start else None


def guidance_heard(transcript: str) -> list[tuple[str, int]]:
    heard: list[tuple[str, int]] = []
    waiting: list[str] = []  # for the reply before them, which gives their position
    position = 0
    for row in rows_from_end(transcript, _USAGE_REACH, (_GUIDANCE_CUE, *_USAGE_CUES)):
        if usage := usage_in(row):
            if usage.is_estimate:
                break
            position = usage.tokens
            heard += ((text, position) for text in waiting)
            waiting = []
        elif row.get("type") != "assistant" and not row.get("isCompactSummary"):
            attachment = row.get("attachment")
            for part in [attachment] if isinstance(attachment, dict) else blocks_in(row):
                content = part.get("content") or part.get("text")
                texts = content if isinstance(content, list) else [content]
                waiting += (text for text in texts if isinstance(text, str))
    return [*heard, *((text, position) for text in waiting)][::-1]


def follows_result(transcript: str, call_id: str, earlier_id: str) -> bool | None:
    replies: dict[str, set[str]] = {}  # the calls of each, latest first
    earlier_reply = None
    is_kept = has_result = False
    for number, row in enumerate(rows_from_end(transcript, _RESULT_REACH, _MESSAGE_CUES)):
        blocks, message = blocks_in(row), row.get("message")
        is_kept |= row.get("type") == "user"
        has_result |= any(block.get("tool_use_id") == earlier_id for block in blocks)
        if row.get("type") == "assistant" and isinstance(message, dict):
            reply = str(message.get("id") or number)  # each of its blocks is a row
            if earlier_reply not in (None, reply):
                break
            calls = replies.setdefault(reply, set())
            calls.update(str(b.get("id")) for b in blocks if b.get("type") == "tool_use")
            earlier_reply = reply if earlier_id in calls else None
    if earlier_reply is None:
        return has_result or not is_kept or None
    return call_id not in replies[earlier_reply] and (has_result or len(replies) > 1 or None)


def usage_in(row: Row) -> Usage | None:
    if row.get("subtype") == "compact_boundary":
        return Usage(count_at(row.get("compactMetadata"), "postTokens"), is_estimate=True)
    message = row.get("message")
    if row.get("type") != "assistant" or not isinstance(message, dict):
        return None
    usage = _last_request(message.get("usage"))
    tokens = sum(count_at(usage, key) for key in _USAGE_KEYS)
    if not tokens or message.get("model") == _SYNTHETIC:
        return None
    # Only the requested name keeps a suffix such as [1m].
    model = str(row.get("requestedModel") or message.get("model") or "")
    return Usage(tokens, model.encode("utf-8", "replace").decode())


def _last_request(usage: object) -> object:
    """A reply that took several requests, as with an advisor, reports their sum."""
    steps = usage.get("iterations") if isinstance(usage, dict) else None
    for step in reversed(steps) if isinstance(steps, list) else ():
        is_own = isinstance(step, dict) and step.get("type") in ("message", "fallback_message")
        if is_own and any(count_at(step, key) for key in _USAGE_KEYS):
            return step
    return usage


def blocks_in(row: Row) -> list[Row]:
    """Older releases wrote a message's content as one string."""
    message = row.get("message")
    content = message.get("content") if isinstance(message, dict) else None
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [b for b in content if isinstance(b, dict)] if isinstance(content, list) else []


def prose_since_prompt(transcript: str) -> str:
    said: list[str] = []
    for row in rows_from_end(transcript, _PROSE_REACH, _MESSAGE_CUES):
        blocks = blocks_in(row)
        if row.get("type") == "assistant":
            said += [str(b.get("text", "")) for b in reversed(blocks) if b.get("type") == "text"]
        elif row.get("type") == "user" and all(b.get("type") != "tool_result" for b in blocks):
            break
    return " ".join(reversed(said))


def last_reply(transcript: str, prompt: str, told: str) -> str:
    """A transcript lags, so `told` stands unless it shows a later reply, whose stop was missed."""
    turns = _turns_from_end(transcript, prompt.strip())
    last, end = next(turns, ""), told[-_COMPARED_CHARACTERS:]
    if told and (last.endswith(end) or not any(earlier.endswith(end) for earlier in turns)):
        return told
    return both_ends(clean(last))


def _turns_from_end(transcript: str, prompt: str) -> Iterator[str]:
    """The last words of each of the main agent's turns; empty for one in which it had none."""
    has_spoken, may_be_written = False, True  # the prompt itself
    for row in rows_from_end(transcript, _REPLY_REACH, _MESSAGE_CUES):
        texts = [str(b.get("text", "")).strip() for b in blocks_in(row) if b.get("type") == "text"]
        is_aside = any(map(row.get, ("isSidechain", "isMeta", "isCompactSummary")))
        if is_aside or not (text := "\n\n".join(filter(None, texts))):
            continue
        if row.get("type") == "assistant":
            is_real = not row.get("isApiErrorMessage") and row["message"].get("model") != _SYNTHETIC
            if is_real and not has_spoken:
                has_spoken, may_be_written = True, False
                yield text
        elif text.startswith("<") and _CLEAR in text:
            return
        elif row.get("type") == "user" and not text.startswith(_NO_NEW_TURN):
            if not (has_spoken or (may_be_written and prompt in texts)):
                yield ""
            has_spoken = may_be_written = False
