"""One server's collection and what it holds in memory. Clients' strings become objects here."""

import secrets
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request, UploadFile
from PIL import Image

from likecase.cases.case import Case
from likecase.cases.picture import Item, Picture
from likecase.cases.region import Region
from likecase.collection import Collection
from likecase.errors import LikecaseError, UsageError
from likecase.features.network.network import Network
from likecase.parallel import CORES
from likecase.results.hits import Hits
from likecase.searching.options import OPTIONS
from likecase.sources.entry import Entry
from likecase.web import inputs, uploads
from likecase.web.answers import ANSWER_BYTES, HeldAnswer, continued
from likecase.web.cache import ExpiringCache
from likecase.web.listing import Listing
from likecase.web.matching_parts import matching_parts, with_outline
from likecase.web.settings import Settings
from likecase.web.viewer import Decoded, ViewerImage


class ServerState:
    def __init__(self, collection: Collection, settings: Settings) -> None:
        self.collection, self.settings = collection, settings
        self.listing = Listing(collection)
        self._uploads, self._images = ExpiringCache[ViewerImage](), ExpiringCache[ViewerImage]()
        self._answers = ExpiringCache[HeldAnswer](ANSWER_BYTES)
        # Each decoding may take a gigabyte for a moment.
        self._decoding = threading.Semaphore(min(CORES, 4))

    def case(self, id: str) -> Case:
        """A name for the case with this id. The collection would also take a path or an address."""
        if id not in self.collection.cases:
            raise HTTPException(404, "No case has that id. It may have been removed.")
        return Case(id=id)

    def cases(self, ids: Sequence[str]) -> list[Case]:
        return list(map(self.case, ids))

    def decode_one(self, files: Sequence[UploadFile]) -> Item:
        with self._decoding:
            return uploads.read_upload(_named(files))

    def decode_each(self, files: Sequence[UploadFile]) -> uploads.Images:
        with self._decoding:
            return uploads.read_what_can_be(_named(files))

    def fetch(self, uids: inputs.Uids) -> uploads.Images:
        """A study or a series from the PACS that was named when the server started."""
        address = self.settings.pacs_address(uids.study_uid, uids.series_uid)
        with self._decoding:
            return uploads.read_from_pacs(address)

    def hold_upload(self, item: Item) -> dict[str, Any]:
        """Keep a decoded query, and describe it as `outputs.Upload` does."""
        image = self._uploads.put(key := secrets.token_urlsafe(12), ViewerImage(item))
        return {"upload": key, "film": image.about}

    def forget_upload(self, key: str) -> None:
        self._uploads.drop(key)
        self._answers.drop_where(lambda answer: key in answer.uploads)

    def expire(self) -> None:
        for cache in (self._uploads, self._images, self._answers):
            cache.expire()

    def viewer_image(self, name: inputs.ImageName, slice: int | None = None) -> ViewerImage:
        """If a case's source is gone, the thumbnail of `slice` stands in for it."""
        if (name.case is None) == (name.upload is None):
            raise UsageError("Name either a case or an upload.")
        if name.case is None:
            if image := self._uploads.get(name.upload):
                return image
            raise HTTPException(404, "Uploads are not kept, and this one is gone. Open it again.")
        case, cases = self.case(name.case), self.collection.cases
        if image := self._images.get(key := cases.version(case)):
            return image
        with self._decoding:
            image = ViewerImage.of(cases, case, slice)
        return image if image.notice else self._images.put(key, image)

    def search(self, body: inputs.Search) -> Hits:
        if body.study_uid or body.series_uid:
            return self._search_pacs(body)
        if body.images and not body.search_options().get("as_study"):
            raise UsageError("Several images are one query only with as_study.")
        has_own = (body.case, body.upload) != (None, None) or body.is_marked
        queries = [self._query(body, body)] if has_own else []
        queries += [self._query(name, inputs.Options()) for name in body.images]
        hits = self._search(queries, body.search_options())
        return replace(hits, query=body.case or "upload") if queries else hits

    def search_and_hold(self, body: inputs.HeldSearch) -> dict[str, Any]:
        """Search, keep the answer, and describe it as `outputs.HeldHits` does."""
        hits = self.search(body)
        if earlier := self._answers.get(body.after):
            is_limited = body.search_options().get("per_patient", 1) == 1
            hits = continued(self._present(earlier.hits), hits, one_per_patient=is_limited)
        used = frozenset([body.upload, *(name.upload for name in body.images)])
        self._answers.put(key := secrets.token_urlsafe(12), HeldAnswer(hits, used))
        proposed = None
        if hits.query_box and (body.case or body.upload):
            image = self.viewer_image(body)
            if not image.notice:
                proposed = image.box_from_stored(hits.query_box, hits.query_slice)
        return hits.to_json() | {"answer": key, "method": hits.method, "proposed_box": proposed}

    def exported(self, body: inputs.Export) -> Hits:
        """The hits of a held answer, or else of a new search."""
        if body.answer is None:
            return self.search(body)
        if held := self._answers.get(body.answer):
            return self._present(held.hits)
        raise HTTPException(404, "Answers are not kept, and this one is gone. Search again.")

    def search_files(self, files: Sequence[UploadFile], options: inputs.Options) -> Hits:
        """With `as_study`, the files may hold several pictures or series."""
        if not options.search_options().get("as_study"):
            items = [self.decode_one(files)]
        else:
            with self._decoding:
                items = uploads.read_study_upload(_named(files))
        return replace(self._search_items(items, options), query="upload")

    def parts(self, body: inputs.Comparison) -> dict[str, Any]:
        """Maps of which parts of a query and a hit match, or why there are none."""
        self._check_held(wanted := body.search_options().get("method"))
        method = self.collection.method(wanted)
        if not isinstance(network := method.features, Network):
            return {"notice": f"The method {method.name} cannot show which parts match."}
        ours = self.viewer_image(body)
        theirs = self.viewer_image(inputs.ImageName(case=body.hit))
        if ours.notice or theirs.notice:
            return {"notice": "Showing which parts match needs both full images."}
        here, there = ours.place_of(body.slice), theirs.place_of(body.hit_slice)
        found = with_outline(theirs.picture(there), body.hit_outline)
        query, hit = matching_parts(network, _marked(ours, body).key, found)
        return {"query": query._asdict() | {"place": here}, "hit": hit._asdict() | {"place": there}}

    def warm_up(self) -> None:
        """Load the vectors and the network, so that the first visitor does not wait for them."""
        with suppress(LikecaseError):
            self.listing.info()
            if cases := self.collection.cases.page(limit=2).cases:
                self.collection.search(cases[0], like=cases[1:])
                self.collection.search(Entry(Decoded(Picture(Image.linear_gradient("L")))))

    def _present(self, hits: Hits) -> Hits:
        """The hits without those that have been removed since."""
        return replace(hits, hits=[hit for hit in hits if hit.id in self.collection.cases])

    def _check_held(self, method: str | None) -> None:
        """The collection's own refusal would suggest a command, which a visitor cannot run."""
        if method and method not in (held := self.listing.info()["methods"]):
            raise UsageError(f"The collection holds {', '.join(held)}, not {method}.")

    def _query(self, name: inputs.ImageName, marks: inputs.Options) -> Entry | Case:
        if name.case is not None and name.upload is None and not marks.is_marked:
            return self.case(name.case)
        item = _marked(self.viewer_image(name), marks)
        return Entry(Decoded(item, name.case or ""))

    def _judged(self, name: str) -> Entry | Case:
        """What `like` and `unlike` name: an upload, or else a case."""
        image = self._uploads.get(name)
        return Entry(Decoded(image.item)) if image else self.case(name)

    def _search_pacs(self, body: inputs.Search) -> Hits:
        if body.case or body.upload or body.images:
            raise UsageError("Name a case, an upload or UIDs, not two of them.")
        found = self.fetch(body)
        if found.skipped:
            raise UsageError(f"A part of that study cannot be read: {found.skipped[0]}.")
        hits = self._search_items(found.items, body)
        return replace(hits, query=body.series_uid or body.study_uid)

    def _search_items(self, items: Sequence[Item], body: inputs.Options) -> Hits:
        """One image with the request's mark, or several as a study."""
        options = body.search_options()
        if len(items) == 1:
            return self._search([Entry(Decoded(_marked(ViewerImage(items[0]), body)))], options)
        if body.is_marked:
            raise UsageError("To mark one image of a study, upload each, and use /api/search.")
        queries = [Entry(Decoded(item)) for item in items]
        return self._search(queries, options | {"as_study": True})

    def _search(self, queries: Sequence[Entry | Case], options: dict[str, Any]) -> Hits:
        self._check_held(options.get("method"))
        for name in options:
            if OPTIONS[name].metavar == "CASE":
                options[name] = list(map(self._judged, options[name]))
        return self.collection.search(
            queries[0] if len(queries) == 1 else queries or None, **options
        )


def _named(files: Sequence[UploadFile]) -> uploads.Files:
    return [(file.filename or "a file", file.file) for file in files]


def _marked(image: ViewerImage, options: inputs.Options) -> Item:
    return image.marked(Region.of(options.box, options.point), options.slice)


async def _state_of(request: Request) -> ServerState:
    state: ServerState = request.app.state.server
    return state


State = Annotated[ServerState, Depends(_state_of)]
