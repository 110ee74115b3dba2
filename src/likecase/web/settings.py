"""How a server is set up."""

import re
import secrets
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from likecase.errors import UsageError
from likecase.sources.pacs.address import Address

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
    allowed_origins: tuple[str, ...] = ()
    """Other sites whose pages may call the API, with the token."""
    pacs: str | None = None
    """The root of the one DICOMweb server from which a client may name a study or a series."""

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

        for origin in self.allowed_origins:
            if not re.fullmatch(r"https?://([\w.-]+|\[[\d:a-fA-F]+\])(:\d+)?/?", origin):
                raise UsageError(
                    "--allow-origin is a scheme and a host with no path, such as "
                    f"https://ohif.example.org, not {origin!r}."
                )
        if self.pacs and any(Address.of(self.pacs)[1:]):
            raise UsageError(
                "--pacs is the root of a DICOMweb server, with no study and no filters, such as "
                "https://pacs.example.org/dicom-web"
            )

    def pacs_address(self, study_uid: str | None, series_uid: str | None) -> str:
        """Where a study or a series is on the PACS."""
        if not self.pacs:
            raise UsageError("This server has no PACS. Start it with --pacs to search by UID.")
        if not (study_uid or series_uid):
            raise UsageError("Name a study_uid, a series_uid or both.")
        return str(Address.of(self.pacs)._replace(study=study_uid, series=series_uid))

    @property
    def origins(self) -> list[str]:
        """The allowed origins as a browser writes them: in lower case, without a default port."""
        written = (origin.lower().rstrip("/") for origin in self.allowed_origins)
        return [one.removesuffix(":443" if one.startswith("https") else ":80") for one in written]

    @property
    def public_host(self) -> str | None:
        return self.public_url and urlsplit(self.public_url).netloc.lower().removesuffix(":443")
