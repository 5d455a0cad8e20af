"""The failures that end a command with a message, each with its exit code."""


class MontbenchError(Exception):
    exit_code = 1


class UsageError(MontbenchError):
    """Bad usage or input, found before any work is done on it."""

    exit_code = 2
