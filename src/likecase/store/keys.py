"""The 64-bit hashes by which cases are looked up, so that SQLite's indexes hold no text."""

import hashlib

from likecase.cases.place import Listing, Place


def key(text: str | None) -> int | None:
    if text is None:
        return None
    digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def bytes_key(digest: bytes) -> int | None:
    """The start of a hash, as a number that sorts as the hash does."""
    return int.from_bytes(digest[:8]) - 2**63 if digest else None


def place_text(place: Place) -> str:
    mask = place.annotation.mask if place.annotation else None
    return f"{place.path}\0{place.part}\0{place.slice}\0{place.annotation}\0{mask}"


def place_key(place: Place) -> int | None:
    return key(place_text(place))


def twin_key(listing: Listing) -> int | None:
    """What a case keeps when its files are moved or copied: their bytes, its slice and its mark."""
    return key(f"{listing.digest.hex()} {listing.place.slice} {listing.place.annotation}")


def state_key(listing: Listing) -> int | None:
    """Equal for as long as neither the files nor what the source says of them change."""
    return key(f"{listing.source}\0{listing.stamp}\0{sorted(listing.facts.to_cells().items())}")
