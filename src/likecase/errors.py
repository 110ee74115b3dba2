"""The failures that likecase explains instead of crashing on."""


class LikecaseError(Exception):
    """The work could not be done. The message names the thing, the cause and the way out."""


class UsageError(LikecaseError, ValueError):
    """An argument or setting is wrong."""


class DamagedError(LikecaseError):
    """Stored data are missing, or are not what was written."""

    def __init__(self, folder: object) -> None:
        super().__init__(f"{folder} is damaged. `likecase check` tells where.")


class UnreadableError(LikecaseError):
    """One input is missing, damaged or in an unsupported format."""


class NotACaseError(UnreadableError):
    """A sound file that is no case, such as a dose report. The message is the kind of file."""
