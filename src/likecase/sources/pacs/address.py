"""The address of a DICOMweb server, a study or a series, with its filters."""

from __future__ import annotations

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from likecase.errors import UsageError

TOKEN, USER, PASSWORD = "LIKECASE_PACS_TOKEN", "LIKECASE_PACS_USER", "LIKECASE_PACS_PASSWORD"
UID = r"(?=[^/]*[0-9])[0-9A-Za-z][0-9A-Za-z._-]{0,127}"
"""Wider than the standard's, since anonymisers write hashes. With no digit, it might be a name."""
FORM = "It reads like https://host/dicom-web?Modality=CT, or ends in /studies/UID/series/UID."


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
            raise UsageError(
                f"The PACS address holds a login. Give it in {USER} and {PASSWORD}, "
                f"or a token in {TOKEN}."
            )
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

    def checked_filters(self) -> dict[str, str]:
        """The filters by keyword. A server may ignore a misspelt one, and send everything."""
        from pydicom.datadict import keyword_dict, keyword_for_tag

        _check_keywords(self.filters, keyword_dict)
        return {
            (keyword_for_tag(key) if re.fullmatch("[0-9a-fA-F]{8}", key) else "") or key: value
            for key, value in self.filters.items()
        }


def _check_keywords(filters: Iterable[str], keywords: dict[str, int]) -> None:
    for name in (name for key in filters for name in key.split(".")):
        if name not in keywords and not re.fullmatch("[0-9a-fA-F]{8}|fuzzymatching", name):
            near = "".join(f" Is it {one}?" for one in get_close_matches(name, keywords, 1))
            raise UsageError(f"A filter in the PACS address is no DICOM keyword.{near}")
