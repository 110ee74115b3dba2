"""How a server is set up."""

import re
import secrets
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from likecase.errors import UsageError

UPLOAD_MEGABYTES = 512
UPLOAD_FILES = 5000
UPLOAD_STUDY_IMAGES = 32
"""Pictures or series in one upload that is a study. All are held in memory at once."""
JSON_BYTES = 4 * 2**20


@dataclass(frozen=True, kw_only=True)
class Settings:
    token: str = field(default_factory=lambda: secrets.token_urlsafe(24), repr=False)
    public_url: str | None = None
    """The address at which a TLS proxy shows the server."""
    viewer: str | None = None
    """A link to the user's own viewer, with {study_uid} and perhaps {series_uid} in it."""
    upload_megabytes: int = UPLOAD_MEGABYTES

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w-]{16,}", self.token, re.ASCII):
            raise UsageError("A token is 16 or more letters, digits, - and _.")
        if self.public_url and not re.fullmatch(r"https://[\w.-]+(:\d+)?/?", self.public_url):
            raise UsageError(
                f"--public-url is https:// and a host, such as https://cases.example.org, "
                f"not {self.public_url!r}."
            )
        scheme = urlsplit(self.viewer or "").scheme
        if self.viewer and (scheme in ("", "javascript", "data") or "_uid}" not in self.viewer):
            raise UsageError(
                "--viewer is a link with {study_uid} in it, such as "
                "https://pacs.example.org/viewer?StudyInstanceUIDs={study_uid}"
            )

    @property
    def public_host(self) -> str | None:
        return self.public_url and urlsplit(self.public_url).netloc.lower().removesuffix(":443")
