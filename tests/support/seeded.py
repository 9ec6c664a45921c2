"""Settings for property tests. WAYS_TEST_FUZZ=100 tries 100 times as many cases, and new ones."""

import os

from hypothesis import HealthCheck, settings

_TIMES = int(os.environ.get("WAYS_TEST_FUZZ") or 1)


def seeded(examples):
    return settings(
        max_examples=examples * _TIMES,
        derandomize=_TIMES == 1,
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
    )
