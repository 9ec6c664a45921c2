from tests.judge.conftest import judge_for, mock, providers, scratch

__all__ = ["judge_for", "mock", "providers", "scratch"]
