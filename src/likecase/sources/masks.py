"""Masks that lie beside their images, known by their names and by their few values."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from likecase.errors import UnreadableError
from likecase.sources.cache import SourceCache
from likecase.sources.discovery import MASK_VALUES, mask_values
from likecase.sources.failures import explained
from likecase.sources.formats import is_picture, is_volume
from likecase.sources.picture_masks import has_few_values, stored_values
from likecase.sources.tables.file_names import has_image_ending, without_ending

WORD = r"(masks?|gt|roi|segs?|segmentations?|labels?|annotations?|ground[ _-]?truths?)"
HINT = re.compile(r"mask|gt|roi|seg|label|annotation|truth")
SUFFIX = re.compile(rf"(.*?)(^|[ _.-]){WORD}([ _.-]?\d{{1,2}})?")
PREFIX = re.compile(rf"{WORD}(?:[ _.-]|(?=\d))(.+)")
FOLDER = re.compile(rf"(^|[ _.-]){WORD}(tr|ts|va)?($|[ _.-])")
IMAGE_WORD = re.compile(r"^(image|img|volume|scan)([ _.-]|$|(?=\d))")
CHANNEL = re.compile(r"(^|[_-])(000\d|[a-z][a-z0-9]*)$")
"""What tells apart the volumes that share a mask: `_0000`, `_t1`, `_flair`."""
SAMPLED = 3
"""So many of the masks that are named alike are opened, to see whether they are masks."""

Sign = tuple[bool, str]
"""Whether a mask is a volume, and the word or the folder's name that shows it to be a mask."""
Key = tuple[bool, str, str]
"""Whether it is a volume; its folder, perhaps with `*` for one name; and a name without ending."""


def paired_masks(files: Callable[[], Iterable[str]], cache: SourceCache) -> dict[str, list[str]]:
    """Mask → the images that it belongs to. `files` lists the paths anew on each call."""
    pairs: dict[str, list[str]] = {}
    for candidates in _pairs_by_name(files).values():
        if _are_masks(list(candidates), cache):
            pairs |= candidates
    pairs = {mask: [one for one in images if one not in pairs] for mask, images in pairs.items()}
    return {mask: images for mask, images in pairs.items() if images}


def _pairs_by_name(files: Callable[[], Iterable[str]]) -> dict[Sign, dict[str, list[str]]]:
    """For each sign of a mask: the files that have it → the images whose names fit them best."""
    wanted: dict[Key, list[tuple[Sign, str]]] = defaultdict(list)
    for path in files():
        for word, key in _keys_of_mask(path):
            wanted[key].append(((key[0], word), path))
    names = {name for _, _, name in wanted}
    pairs: dict[Sign, dict[str, list[str]]] = defaultdict(dict)
    best: dict[tuple[Sign, str], int] = {}
    for path in filter(has_image_ending, files()) if wanted else ():
        for looseness, key in _keys_of_image(path, names):
            for sign, mask in wanted.get(key, ()):
                # What has the same sign is another mask, or in a folder that says nothing.
                if any(word == sign[1] for word, _ in _keys_of_mask(path)):
                    continue
                if looseness < best.get((sign, mask), math.inf):
                    best[sign, mask], pairs[sign][mask] = looseness, []
                if looseness == best[sign, mask] and path not in pairs[sign][mask]:
                    pairs[sign][mask].append(path)
    return pairs


def is_empty(mask: str, cache: SourceCache) -> bool:
    """Whether the mask can be read, and marks nothing."""
    with suppress(UnreadableError), explained():
        return not (stored_values(mask)[0].any() if is_picture(mask) else mask_values(mask, cache))
    return False


def _keys_of_mask(path: str) -> Iterator[tuple[str, Key]]:
    """If the path is named like a mask: the word that shows it, with each key of its image."""
    lower = path.lower()
    if not HINT.search(lower) or not (is_picture(path) or is_volume(path)):
        return
    folder, name = os.path.split(lower)
    stems, word = [without_ending(name)], ""
    if suffixed := SUFFIX.fullmatch(stems[0]):
        stems, word = [*stems, suffixed[1]], suffixed[3]
    if prefixed := PREFIX.fullmatch(stems[0]):
        stems, word = [*stems, prefixed[2]], word or prefixed[1]
    yield from ((word, (is_volume(path), folder, stem)) for stem in stems[1:])
    parts = folder.split(os.sep)
    for place in range(max(len(parts) - 3, 0), len(parts)):
        if FOLDER.search(parts[place]):
            for between in (["*"], []):
                other = os.sep.join([*parts[:place], *between, *parts[place + 1 :]])
                yield from ((parts[place], (is_volume(path), other, stem)) for stem in stems)


def _keys_of_image(path: str, names: set[str]) -> Iterator[tuple[int, Key]]:
    """The keys under which a mask may look for this image, each with how loose a match it is."""
    folder, name = os.path.split(path.lower())
    stem, parts = without_ending(name), folder.split(os.sep)
    stems = [stem, IMAGE_WORD.sub("", stem)] + [CHANNEL.sub("", stem)] * is_volume(path)
    for looseness, one in enumerate(stems):
        if one in names:
            yield looseness, (is_volume(path), folder, one)
            for place in range(max(len(parts) - 3, 0), len(parts)):
                other = os.sep.join([*parts[:place], "*", *parts[place + 1 :]])
                yield looseness, (is_volume(path), other, one)


def _are_masks(paths: list[str], cache: SourceCache) -> bool:
    """Their names alone could be those of cropped pictures, or of a class called `mask`."""
    votes = 0
    for path in paths[:: max(len(paths) // SAMPLED, 1)][:SAMPLED]:
        with suppress(UnreadableError), explained():
            if is_picture(path):
                votes += 1 if has_few_values(path) else -1
            else:
                votes += 1 if len(mask_values(path, cache)) < MASK_VALUES else -1
                cache.keep_without_case(path)
    return votes > 0
