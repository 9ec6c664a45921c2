"""A made-up transcript of many hours, for the real engine to decide."""

import json
import random
from datetime import UTC, datetime, timedelta


def write_transcript(path, project, prompts, calls, *, hours, turns, seed=1):
    """`calls` are (tool, arguments). Those early in either list are the commonest."""
    chance, start = random.Random(seed), datetime(2026, 3, 2, 9, tzinfo=UTC)
    used, limit = 14_000, 150_000

    def common(among):
        return among[int(len(among) * chance.random() ** 2.5)]

    with path.open("w") as file:
        for turn in range(turns):
            if used > limit:
                used, limit = 22_000, chance.randint(130_000, 175_000)
                row = {"type": "system", "subtype": "compact_boundary"}
                row["compactMetadata"] = {"postTokens": used}
            elif chance.random() < 0.12:
                row = {"type": "user", "message": {"content": common(prompts)}}
            else:
                used += int(chance.expovariate(1 / 900))
                tool, arguments = common(calls)
                block = {"type": "tool_use", "id": f"call-{turn}", "name": tool, "input": arguments}
                message = {"content": [block], "usage": {"input_tokens": used}}
                row = {"type": "assistant", "message": message}
            moment = start + timedelta(hours=hours * turn / (turns - 1))
            about = {"sessionId": path.stem, "cwd": str(project), "timestamp": moment.isoformat()}
            print(json.dumps(row | about), file=file)
    return path
