"""A DICOMweb server as a source: list its series, and fetch one as files."""

import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import partial
from typing import Any, NamedTuple

from likecase.errors import NotACaseError, UnreadableError, UsageError
from likecase.sources.dicom.series import Cases
from likecase.sources.dicom.stacking import cases_of
from likecase.sources.pacs.connection import FORM, UID, Address, connected, retried
from likecase.sources.reading import explained
from likecase.sources.scans.reading import glance

PAGE = 200
SERIES_BYTES = 16 * 2**30
STUDY, SERIES, INSTANCE, COUNT = "0020000D", "0020000E", "00080018", "00201209"


class Listed(NamedTuple):
    url: str
    stamp: str
    """Changes when instances are added."""


class Fetched(NamedTuple):
    cases: Cases
    """Each file is named by its instance's UID."""
    unreadable: dict[str, str]
    """The cause, by the instance's URL."""


def shown(url: str) -> str:
    """Without the filters, which may name a patient. Raises UsageError if it is malformed."""
    return str(Address.of(url))


def list_series(url: str) -> list[Listed]:
    """Those of a server, a study or one series' URL that pass the filters in its query string."""
    address = Address.of(url)
    _check_keywords(address.filters)
    filters = address.filters | ({"SeriesInstanceUID": address.series} if address.series else {})
    listed = []
    with connected(address) as client:
        search = partial(
            client.search_for_series, address.study, fields=[STUDY, COUNT], search_filters=filters
        )
        for uid, found in _paged(address, search, SERIES).items():
            study = _value(found, STUDY) or address.study or ""
            if not re.fullmatch(f"{UID}/{UID}", f"{study}/{uid}"):
                raise UnreadableError(f"the PACS at {address.root} lists a series without its UIDs")
            instances = partial(client.search_for_instances, study, uid)
            count = _value(found, COUNT) or len(_paged(address, instances, INSTANCE))
            listed.append(Listed(str(Address(address.root, study, uid, {})), str(count)))
    return listed


@contextmanager
def fetched(url: str) -> Iterator[Fetched]:
    """One series' cases. Their files, which only their owner can reach, last for the block."""
    address = Address.of(url)
    with tempfile.TemporaryDirectory(prefix="likecase-") as folder:
        saved = retried(address, partial(_download, address, folder))
        if not saved:
            raise UnreadableError("the PACS sent no instance of it; check the address")
        glances, skipped, unreadable = {}, Counter[str](), {}
        for name, fault in saved.items():
            path = os.path.join(folder, name)
            try:
                if fault:
                    raise fault
                glances[path] = glance(path)
            except NotACaseError as kind:
                skipped[str(kind)] += 1
            except UnreadableError as error:
                unreadable[f"{address}/instances/{name}"] = str(error)
        cases = cases_of(glances)
        cases.skipped.update(skipped)
        yield Fetched(cases, unreadable)


def _check_keywords(filters: Iterable[str]) -> None:
    """A server may ignore a misspelt filter, and send everything that it holds."""
    from pydicom.datadict import keyword_dict

    for name in (name for key in filters for name in key.split(".")):
        if name not in keyword_dict and not re.fullmatch("[0-9a-fA-F]{8}|fuzzymatching", name):
            near = "".join(f" Is it {one}?" for one in get_close_matches(name, keyword_dict, 1))
            raise UsageError(f"A filter in the PACS address is no DICOM keyword.{near}")


def _download(address: Address, folder: str) -> dict[str, UnreadableError | None]:
    if not (address.study and address.series):
        raise UsageError(f"{address} is not the address of one series. {FORM}")
    saved: dict[str, UnreadableError | None] = {}
    size = 0
    with connected(address) as client:
        # In any transfer syntax, so that the pixels are those that the server holds.
        instances = client.iter_series(address.study, address.series, (("application/dicom", "*"),))
        for number, dataset in enumerate(instances):
            uid = str(dataset.get("SOPInstanceUID"))
            name = uid if re.fullmatch(UID, uid) else str(number)
            saved[name] = None
            try:
                with explained(), open(os.path.join(folder, name), "wb") as file:
                    dataset.save_as(file)
                    size += file.tell()
            except UnreadableError as error:
                saved[name] = error
            if size > SERIES_BYTES:
                raise UnreadableError(f"it is larger than the limit of {SERIES_BYTES >> 30} GiB")
    return saved


def _paged(address: Address, search: Callable[..., list[Any]], key: str) -> dict[str, Any]:
    """A short page is not the last: servers have limits of their own."""

    def page(offset: int) -> list[tuple[str, Any]]:
        return [(_value(found, key), found) for found in search(limit=PAGE, offset=offset)]

    results: dict[str, Any] = {}
    offset = 0
    while found := retried(address, partial(page, offset)):
        if not any(uid for uid, _ in found):
            raise UnreadableError(f"the PACS at {address.root} does not answer in DICOMweb")
        if all(uid in results for uid, _ in found):
            if len(found) == PAGE:
                raise UnreadableError(
                    f"the PACS at {address.root} repeats its first page; narrow the filters"
                )
            break
        results.update(found)
        offset += len(found)
    return results


def _value(found: Any, tag: str) -> str:
    return str((found.get(tag, {}).get("Value") or [""])[0])
