"""The failures that end a command with a message, each with its exit code."""


class MontbenchError(Exception):
    exit_code = 1


class UsageError(MontbenchError):
    """The usage or the input was bad, and no work has been done on it."""

    exit_code = 2
