"""Reach a DICOMweb server: its address, the token, retries, and errors that quote nothing."""

from __future__ import annotations

import ipaddress
import logging
import os
import re
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import parse_qsl, urlsplit

from likecase import limits
from likecase.errors import UnreadableError, UsageError

if TYPE_CHECKING:
    from requests import Response, Session

R = TypeVar("R")

TOKEN = "LIKECASE_PACS_TOKEN"
PAUSES = (0.5, 2.0, 6.0)
PASSING = (408, 429, 500, 502, 503, 504)
UID = r"[0-9][0-9.]{0,127}"
FORM = "It reads like https://host/dicom-web?Modality=CT, or ends in /studies/UID/series/UID."
ADVICE = {
    400: "check the filters, which are DICOM keywords such as Modality=CT",
    401: f"set {TOKEN} to a valid token",
    403: f"check that the token in {TOKEN} may read it",
    404: "check the address, which often ends in /dicom-web",
    413: "narrow the filters",
}


class Address(NamedTuple):
    root: str
    study: str | None
    series: str | None
    filters: dict[str, str]
    """These may name a patient, so they are never shown."""

    @classmethod
    def of(cls, url: str) -> Address:
        try:
            parts = urlsplit(url)
            sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
            filters = dict(pairs := parse_qsl(parts.query, strict_parsing=True))
        except ValueError:
            sound = False
        if not sound:
            raise UsageError(f"The PACS address is malformed. {FORM}")
        if "@" in parts.netloc:
            raise UsageError(f"The PACS address holds a login. Give a token in {TOKEN} instead.")
        if filters.keys() & {"limit", "offset"}:
            raise UsageError("Leave limit and offset out of the PACS address: all pages are read.")
        if len(filters) < len(pairs):
            raise UsageError("The PACS address repeats a filter. Write it like Modality=CT,MR.")
        ending = rf"(?:/studies(?:/({UID}))?)?(?:/series(?:/({UID}))?)?/*"
        found = re.fullmatch(f"(.*?){ending}", parts.path)
        assert found is not None
        return cls(f"{parts.scheme}://{parts.netloc}{found[1]}", found[2], found[3], filters)

    def __str__(self) -> str:
        levels = (("studies", self.study), ("series", self.series))
        return self.root + "".join(f"/{level}/{uid}" for level, uid in levels if uid)


def connected(address: Address) -> Session:
    import requests

    # It logs whole URLs, filters included.
    logging.getLogger("urllib3.connectionpool").addFilter(_has_no_filters)
    parts, token = urlsplit(address.root), os.environ.get(TOKEN, "").strip()
    local = _is_loopback(parts.hostname or "")
    if token and parts.scheme != "https" and not local:
        raise UsageError(f"{TOKEN} is not sent over plain http. Use https, or unset it.")
    if not re.fullmatch(r"[!-~]*", token):
        raise UsageError(f"{TOKEN} has spaces or odd characters. Give the bare token.")

    def with_token(request: Any) -> Any:
        if token:  # requests drops it on a redirect to another host or port, or to plain http.
            request.headers["Authorization"] = f"Bearer {token}"
        return request

    session = requests.Session()
    session.auth, session.trust_env = with_token, not local  # A proxy would see the token.
    return session


def asked(session: Session, url: str, accept: str, take: Callable[[Response], R]) -> R:
    """Raises UnreadableError. A server's or library's own words may hold a name, so none pass."""
    import requests

    pauses, session.headers["Accept"] = iter(PAUSES), accept
    while True:
        passing = True
        try:
            with session.get(url, stream=True, timeout=limits.PACS_SECONDS) as got:
                got.raise_for_status()
                return take(got)
        except requests.HTTPError as error:
            status = getattr(error.response, "status_code", 0)
            passing = status in PASSING
            fault = f"answered with HTTP {status}; {ADVICE.get(status, 'try again later')}"
        except requests.exceptions.SSLError:
            passing = False
            fault = "has no trusted certificate; name its authority's file in REQUESTS_CA_BUNDLE"
        except requests.Timeout:
            fault = "did not answer in time; try again later"
        except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError, EOFError):
            fault = "cannot be reached, or broke off; check the address and the network"
        except UnreadableError:
            raise
        except Exception as error:
            if isinstance(error, OSError) and error.strerror and error.errno:
                raise UnreadableError(f"it cannot be saved here ({error.strerror})") from None
            passing, fault = False, f"does not answer in DICOMweb; {ADVICE[404]}"
        if not passing or (pause := next(pauses, None)) is None:
            raise UnreadableError(f"the PACS at {urlsplit(url).netloc} {fault}")
        time.sleep(pause)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _has_no_filters(record: logging.LogRecord) -> bool:
    return "/series?" not in record.getMessage()
