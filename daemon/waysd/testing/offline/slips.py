from waysd.corpus.slips import may_assert, unread

__all__ = ["may_assert", "unread"]
