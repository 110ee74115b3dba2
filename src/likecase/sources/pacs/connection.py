"""Reach a DICOMweb server: credentials, retries, and errors that quote nothing."""

from __future__ import annotations

import base64
import ipaddress
import json
import logging
import os
import re
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from likecase import limits
from likecase.errors import UnreadableError, UsageError
from likecase.progress import notify
from likecase.sources.pacs.address import PASSWORD, TOKEN, USER, Address

if TYPE_CHECKING:
    from requests import Response, Session

R = TypeVar("R")

JSON = "application/dicom+json, application/json"
PAUSES = (0.5, 2.0, 6.0)
"""Seconds before each retry, where the server names none."""
MOST_POSTPONEMENTS = 10
"""How often one request obeys a Retry-After header."""
TRANSIENT = (408, 429, 500, 502, 503, 504)
ADVICE = {
    400: "check the filters, which are DICOM keywords such as Modality=CT",
    401: f"set {TOKEN} to a valid token, or {USER} and {PASSWORD} to a login",
    403: f"check that the token in {TOKEN}, or the login in {USER}, may read it",
    404: "check the address, which often ends in /dicom-web",
    406: "have it send DICOM files and JSON",
    413: "narrow the filters",
}


class RefusedError(UnreadableError):
    """The server answered with a status that asking again will not change."""

    status = 0


def open_session(address: Address) -> Session:
    import requests

    # It logs whole URLs, filters included.
    logging.getLogger("urllib3.connectionpool").addFilter(_has_no_query)
    parts = urlsplit(address.root)
    is_local = _is_loopback(parts.hostname or "")
    authorization = _authorization(is_private=is_local or parts.scheme == "https")

    def authorize(request: Any) -> Any:
        if authorization:  # requests drops it on a redirect to another host, port or plain http.
            request.headers["Authorization"] = authorization
        return request

    session = requests.Session()
    session.auth, session.trust_env = authorize, not is_local  # A proxy would see the credentials.
    bundle = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    if bundle and parts.scheme == "https":
        if not os.path.exists(bundle):
            raise UsageError(f"REQUESTS_CA_BUNDLE names {bundle}, and there is no such file.")
        session.verify = bundle
    return session


def get(session: Session, url: str, accept: str, take: Callable[[Response], R]) -> R:
    """What `take` makes of the reply, with retries.

    Raises UnreadableError. A server's or library's own words may hold a name, so none pass.
    """
    import requests

    pauses, postponements = iter(PAUSES), 0
    server, headers = f"the PACS at {urlsplit(url).netloc}", {"Accept": accept}
    while True:
        is_transient, status, asked_for = True, 0, None
        try:
            with session.get(url, headers=headers, stream=True, timeout=limits.PACS_SECONDS) as got:
                if got.ok:
                    return take(got)
                status, asked_for = got.status_code, _retry_after(got)
            is_transient = status in TRANSIENT
            fault = f"answered with HTTP {status}; {ADVICE.get(status, 'try again later')}"
        except requests.exceptions.SSLError:
            is_transient = False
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
            is_transient, fault = False, f"does not answer in DICOMweb; {ADVICE[404]}"
        if not is_transient:
            refusal = RefusedError(f"{server} {fault}")
            refusal.status = status
            raise refusal
        if asked_for is not None and postponements < MOST_POSTPONEMENTS:
            postponements += 1
            _wait_as_asked(asked_for, server)
        elif asked_for is None and (pause := next(pauses, None)) is not None:
            time.sleep(pause)
        else:
            raise UnreadableError(f"{server} {fault}")


def chunks_of(reply: Response, most_bytes: int) -> Iterator[bytes]:
    size = 0
    for chunk in reply.iter_content(2**20):
        if (size := size + len(chunk)) > most_bytes:
            raise UnreadableError(f"the PACS sent more than the limit of {most_bytes >> 20:,} MiB")
        yield chunk


def datasets_in(reply: Response, most_bytes: int) -> list[dict[str, Any]]:
    """The objects of a JSON reply. Anything else in it raises, as an answer that is no DICOMweb."""
    given = json.loads(b"".join(chunks_of(reply, most_bytes)) or "[]")
    return [dict(dataset) for dataset in ([given] if isinstance(given, dict) else given)]


def _authorization(*, is_private: bool) -> str:
    """The Authorization header that the environment gives, or an empty string."""
    token = os.environ.get(TOKEN, "").strip()
    user, password = os.environ.get(USER, ""), os.environ.get(PASSWORD, "")
    if token and (user or password):
        raise UsageError(f"Both {TOKEN} and a login in {USER} are set. Unset one.")
    if (token or user or password) and not is_private:
        secret = TOKEN if token else PASSWORD
        raise UsageError(f"{secret} is not sent over plain http. Use https, or unset it.")
    if not re.fullmatch(r"[!-~]*", token):
        raise UsageError(f"{TOKEN} has spaces or odd characters. Give the bare token.")
    if ":" in user or (password and not user):
        raise UsageError(f"Give the user's name alone in {USER}, and the password in {PASSWORD}.")
    if user:
        return f"Basic {base64.b64encode(os.fsencode(f'{user}:{password}')).decode()}"
    return f"Bearer {token}" if token else ""


def _retry_after(reply: Response) -> float | None:
    """The seconds that the server asks for, as a number or as a date."""
    from urllib3 import Retry, exceptions

    try:
        return Retry().parse_retry_after(reply.headers.get("Retry-After", ""))
    except (exceptions.InvalidHeader, ValueError, OverflowError):
        return None


def _wait_as_asked(seconds: float, server: str) -> None:
    if seconds > limits.PACS_RETRY_SECONDS:
        raise UnreadableError(f"{server} asks to be left for {seconds:,.0f} s; try again then")
    if seconds > max(PAUSES, default=0):
        notify(f"Waiting {seconds:.0f} s, as {server} asks.")
    time.sleep(seconds)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _has_no_query(record: logging.LogRecord) -> bool:
    return not re.search(r"/(studies|series|instances)\?", record.getMessage())
