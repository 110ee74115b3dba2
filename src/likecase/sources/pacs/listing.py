"""List every series that an address means, or fail.

Some servers cap a search without a word, whatever its offset. So a listing counts as whole only
once narrower searches have found nothing that it lacks.
"""

from __future__ import annotations

import re
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from likecase.errors import UnreadableError
from likecase.sources.pacs.address import UID, Address
from likecase.sources.pacs.connection import RefusedError, open_session
from likecase.sources.pacs.qido import Filters, Found, Match, page_of, search
from likecase.sources.pacs.splitting import by_date, by_patient

if TYPE_CHECKING:
    from requests import Session

LOWEST_CAP = 3
USUAL_CAP = 10
"""Below this many results, a study's own count of its series is likelier stale than a sign."""
UNSUPPORTED = (400, 404, 405, 501)
STUDY_FILTER = re.compile(
    r"Patient\w*|Study\w*|IssuerOf\w*|OtherPatient\w*|AccessionNumber|ModalitiesInStudy"
    r"|ReferringPhysicianName|fuzzymatching"
)
CAPPED = (
    "the PACS sends only the first {:,} results of a search, and it cannot be split further; "
    "narrow the filters, or raise the server's limit (LimitFindResults in Orthanc)"
)

Matches = dict[str, Match]


class SeriesListing(NamedTuple):
    series: dict[str, Match]
    """By their URLs."""
    unusable: int
    """How many more are listed with a UID that cannot be part of a URL."""


def list_series(url: str) -> SeriesListing:
    """Those of a server, a study or one series' URL that pass the filters in its query string."""
    address = Address.of(url)
    filters = address.checked_filters()
    if address.series:
        filters["SeriesInstanceUID"] = address.series
    with open_session(address) as session:
        matches = _series(session, address._replace(series=None), filters)
    if matches and not any(match.series for match in matches):
        raise UnreadableError("the PACS lists results without their UIDs; check the address")
    # A server may ignore the filter.
    meant = [match for match in matches if address.series in (None, match.series)]
    usable = [one for one in meant if re.fullmatch(f"{UID}/{UID}", f"{one.study}/{one.series}")]
    return SeriesListing(
        {str(Address(address.root, one.study, one.series, {})): one for one in usable},
        len(meant) - len(usable),
    )


def _series(session: Session, address: Address, filters: Filters) -> list[Match]:
    """By one search across studies where the server has that, and else study by study."""
    try:
        matches = _all(session, f"{address}/series", filters).values()
    except RefusedError as refusal:
        if address.study or refusal.status not in UNSUPPORTED:
            raise
    else:
        return [match._replace(study=match.study or address.study or "") for match in matches]
    of_studies = {key: value for key, value in filters.items() if STUDY_FILTER.fullmatch(key)}
    of_series = {key: value for key, value in filters.items() if key not in of_studies}
    studies, series = _all(session, f"{address}/studies", of_studies), []
    for study in studies.values():
        if not re.fullmatch(UID, study.study):
            series.append(study._replace(series="unknown"))
            continue
        url = f"{address}/studies/{study.study}/series"
        for match in _all(session, url, of_series, max(len(studies), LOWEST_CAP)).values():
            series.append(
                study._replace(series=match.series, instances_in_series=match.instances_in_series)
            )
    return series


def _all(session: Session, url: str, filters: Filters, lowest_cap: int = LOWEST_CAP) -> Matches:
    found = search(session, url, filters)
    if not found.is_cut and len(found.matches) < lowest_cap:
        return found.matches
    return _completed(session, url, filters, found, by_every_key=True)


def _completed(
    session: Session, url: str, filters: Filters, found: Found, *, by_every_key: bool = False
) -> Matches:
    """`found` with whatever a cap has kept from it.

    `by_every_key` splits a capped search both ways, since a study may lack a date or a patient.
    """
    seen, is_cut = found
    narrower: Matches = {}
    is_one_study = "/studies/" in url
    for split in () if is_one_study else (by_date, by_patient):
        narrower |= _union(session, url, split(filters, seen.values()), Found(seen, is_cut))
        is_cut = is_cut or not narrower.keys() <= seen.keys()
        if narrower.keys() >= seen.keys() and not (is_cut and by_every_key):
            break
    whole, is_split = seen | narrower, bool(seen) and narrower.keys() >= seen.keys()
    if is_split and not (is_cut and by_every_key):
        return whole
    more = _through_instances(session, url, filters, whole, cap=len(seen))
    if more is None and not is_split and (is_cut or _looks_capped(session, url, filters, seen)):
        raise UnreadableError(CAPPED.format(len(seen)))
    return whole | (more or {})


def _union(session: Session, url: str, parts: list[Filters], whole: Found) -> Matches:
    """All that these narrower searches match. Empty if the server refuses or ignores them."""
    results: list[Found] = []
    for filters in parts:
        try:
            results.append(search(session, url, filters))
        except RefusedError:
            return {}
        if sum(found.matches.keys() == whole.matches.keys() for found in results) > 1:
            return {}
    is_cut = whole.is_cut or any(found.matches.keys() - whole.matches.keys() for found in results)
    union: Matches = {}
    for filters, found in zip(parts, results, strict=True):
        if found.is_cut or len(found.matches) >= len(whole.matches):
            union |= _completed(session, url, filters, Found(found.matches, is_cut))
        else:
            union |= found.matches
    return union


def _through_instances(
    session: Session, url: str, filters: Filters, known: Matches, cap: int
) -> Matches | None:
    """The series beyond those known, by a search for instances, whose cap is often higher.

    None if that search cannot tell. It is made in full only if it goes on past the known instances.
    """
    counts = [match.instances_in_series for match in known.values()]
    if not (url.endswith("/series") and counts and all(count.isdecimal() for count in counts)):
        return None
    url, total = f"{url.removesuffix('/series')}/instances", sum(map(int, counts))
    with suppress(RefusedError):
        from_last, _ = page_of(session, url, filters, max(total - 1, 0), 2)
        if len(from_last) < 2:
            return {} if from_last and total != cap else None
        instances, is_cut = search(session, url, filters)
        series = {f"{one.study}/{one.series}": one for one in instances.values() if one.series}
        more = {key: match for key, match in series.items() if key not in known}
        if more and (is_cut or _is_round(len(instances))):
            raise UnreadableError(CAPPED.format(len(instances)))
        return more or None
    return None


def _is_round(count: int) -> bool:
    """Whether a count is likely a cap. Orthanc sends one result more than its limit."""
    return count >= 100 and count % 100 <= 1


def _looks_capped(session: Session, url: str, filters: Filters, seen: Matches) -> bool:
    """For results that no other search could check: by their study's own count, else by number."""
    studies = {match.study for match in seen.values()}
    if len(seen) >= USUAL_CAP and len(studies) == 1 and all(map(STUDY_FILTER.fullmatch, filters)):
        root = re.sub(r"(/studies/[^/]+)?/series$", "", url)
        with suppress(RefusedError):
            page, _ = page_of(session, f"{root}/studies", {"StudyInstanceUID": min(studies)}, 0, 1)
            for _, study in page:
                if study.study in studies and study.series_in_study.isdecimal():
                    return int(study.series_in_study) > len(seen)
    return _is_round(len(seen))
