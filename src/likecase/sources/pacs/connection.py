"""Reach a DICOMweb server: its address, the token, retries, and errors that quote nothing."""

from __future__ import annotations

import ipaddress
import logging
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import parse_qsl, urlsplit

from likecase.errors import UnreadableError, UsageError

if TYPE_CHECKING:
    from dicomweb_client import DICOMwebClient

R = TypeVar("R")

TOKEN = "LIKECASE_PACS_TOKEN"
PAUSES = (0.5, 2.0, 6.0)
TIMEOUTS = (10.0, 120.0)
"""Seconds to connect, and of silence after that."""
PASSING = (408, 429, 500, 502, 503, 504)
UID = r"\d[\d.]{0,127}"
FORM = "It reads like https://host/dicom-web?Modality=CT, or ends in /studies/UID/series/UID."
ADVICE = {
    400: "check the filters, which are DICOM keywords such as Modality=CT",
    401: f"set {TOKEN} to a valid token",
    403: f"check that the token in {TOKEN} may read it",
    404: "check the address, which often ends in /dicom-web",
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


@contextmanager
def connected(address: Address) -> Iterator[DICOMwebClient]:
    import requests
    from dicomweb_client import DICOMwebClient

    # Both libraries log whole URLs, filters included.
    logging.getLogger("dicomweb_client.web").disabled = True
    logging.getLogger("urllib3.connectionpool").addFilter(_has_no_filters)
    parts, token = urlsplit(address.root), os.environ.get(TOKEN, "").strip()
    local = _is_loopback(parts.hostname or "")
    if token and parts.scheme != "https" and not local:
        raise UsageError(f"{TOKEN} is not sent over plain http. Use https, or unset it.")
    if not re.fullmatch(r"[!-~]*", token):
        raise UsageError(f"{TOKEN} has spaces or odd characters. Give the bare token.")

    def prepared(request: Any) -> Any:
        # The client's Host header lacks the port, and would follow a redirect.
        request.headers.pop("Host", None)
        request.url = request.url.replace("%2A", "*")  # Orthanc takes no escaped wildcard.
        if token:  # requests drops it on a redirect to another host or port, or to plain http.
            request.headers["Authorization"] = f"Bearer {token}"
        return request

    with requests.Session() as session:
        session.auth = prepared
        session.trust_env = not local  # A proxy would see the token.
        client = DICOMwebClient(address.root, session, permissive_uid=True, timeout=TIMEOUTS)
        client.set_http_retry_params(retry=False)  # Its own miss a connection that breaks.
        yield client


def retried(address: Address, ask: Callable[[], R]) -> R:
    """Raises UnreadableError. A server's or library's own words may hold a name, so none pass."""
    import requests

    pauses = iter(PAUSES)
    while True:
        passing = True
        try:
            return ask()
        except requests.HTTPError as error:
            status = getattr(error.response, "status_code", 0)
            passing = status in PASSING
            fault = f"answered with HTTP {status}; {ADVICE.get(status, 'try again later')}"
        except requests.exceptions.SSLError:
            passing = False
            fault = "has no trusted certificate; name its authority's file in REQUESTS_CA_BUNDLE"
        except requests.Timeout:
            fault = "did not answer in time; try again later"
        except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
            fault = "cannot be reached, or broke off; check the address and the network"
        except (UnreadableError, UsageError):
            raise
        except Exception as error:
            if isinstance(error, OSError) and error.strerror and error.errno:
                raise UnreadableError(f"it cannot be saved here ({error.strerror})") from None
            passing, fault = False, f"does not answer in DICOMweb; {ADVICE[404]}"
        if not passing or (pause := next(pauses, None)) is None:
            raise UnreadableError(f"the PACS at {address.root} {fault}")
        time.sleep(pause)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _has_no_filters(record: logging.LogRecord) -> bool:
    return "/series?" not in record.getMessage()
