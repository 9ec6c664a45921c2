class UserError(Exception):
    """An expected failure. Its message names the cause and, where there is one, the remedy."""

    exit_code = 1


class MisuseError(UserError):
    """An argument or an input file that cannot be used."""

    exit_code = 2
