"""Why the judge gave no answer."""


class JudgeError(Exception):
    """Its text is logged and reported, so it holds nothing that a provider or a user wrote.

    It is a kind, such as `deadline` or `provider_429`, and after a colon perhaps a detail.
    """

    def __init__(
        self, reason: str, *, said: str = "", retry_after: float = 0, is_free: bool = False
    ) -> None:
        super().__init__(reason)
        self.said = said  # the provider's own words, for `ways judge test` alone
        self.retry_after = retry_after  # seconds for which the provider wants to be left alone
        self.is_free = is_free  # the model is known not to have run
