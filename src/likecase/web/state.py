"""One server's collection and what it holds in memory. Clients' strings become objects here."""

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
from likecase.web import inputs
from likecase.web.cache import ImageCache
from likecase.web.listing import Listing
from likecase.web.matching_parts import matching_parts
from likecase.web.settings import Settings
from likecase.web.uploads import read_study_upload, read_upload
from likecase.web.viewer import Decoded, ViewerImage


class ServerState:
    def __init__(self, collection: Collection, settings: Settings) -> None:
        self.collection, self.settings = collection, settings
        self.listing = Listing(collection)
        self.uploads, self.images = ImageCache(), ImageCache()
        # Each decoding may take a gigabyte for a moment.
        self._decoding = threading.Semaphore(min(CORES, 4))

    def case(self, id: str) -> Case:
        """A name for the case with this id. The collection would also take a path or an address."""
        if id not in self.collection.cases:
            raise HTTPException(404, "No case has that id. It may have been removed.")
        return Case(id=id)

    def cases(self, ids: Sequence[str]) -> list[Case]:
        return list(map(self.case, ids))

    def decoded(self, files: Sequence[UploadFile]) -> ViewerImage:
        with self._decoding:
            return ViewerImage(read_upload([(file.filename or "", file.file) for file in files]))

    def viewer_image(self, name: inputs.ImageName) -> ViewerImage:
        if (name.case is None) == (name.upload is None):
            raise UsageError("Name either a case or an upload.")
        if name.case is None:
            if image := self.uploads.get(name.upload):
                return image
            raise HTTPException(404, "Uploads are not kept, and this one is gone. Open it again.")
        case, cases = self.case(name.case), self.collection.cases
        if image := self.images.get(key := cases.version(case)):
            return image
        with self._decoding:
            image = ViewerImage.of(cases, case)
        return image if image.notice else self.images.put(key, image)

    def search(self, body: inputs.Search) -> Hits:
        if body.images and not body.search_options().get("as_study"):
            raise UsageError("Several images are one query only with as_study.")
        has_own = (body.case, body.upload, body.box, body.point, body.slice) != (None,) * 5
        queries = [self._query(body, body)] if has_own else []
        queries += [self._query(name, inputs.Options()) for name in body.images]
        hits = self._search(queries, body)
        return replace(hits, query=body.case or "upload") if queries else hits

    def search_files(self, files: Sequence[UploadFile], options: inputs.Options) -> Hits:
        """With `as_study`, the files may hold several pictures or series."""
        if not options.search_options().get("as_study"):
            queries = [Entry(Decoded(_marked(self.decoded(files), options)))]
        elif (options.box, options.point, options.slice) != (None, None, None):
            raise UsageError("To mark one image of a study, upload each, and use /api/search.")
        else:
            with self._decoding:
                items = read_study_upload([(file.filename or "", file.file) for file in files])
            queries = [Entry(Decoded(item)) for item in items]
        return replace(self._search(queries, options), query="upload")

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
        query, hit = matching_parts(network, _marked(ours, body).key, theirs.picture(there))
        return {"query": query._asdict() | {"place": here}, "hit": hit._asdict() | {"place": there}}

    def warm_up(self) -> None:
        """Load the vectors and the network, so that the first visitor does not wait for them."""
        with suppress(LikecaseError):
            self.listing.info()
            if cases := self.collection.cases.page(limit=2).cases:
                self.collection.search(cases[0], like=cases[1:])
                self.collection.search(Entry(Decoded(Picture(Image.linear_gradient("L")))))

    def _check_held(self, method: str | None) -> None:
        """The collection's own refusal would suggest a command, which a visitor cannot run."""
        if method and method not in (held := self.listing.info()["methods"]):
            raise UsageError(f"The collection holds {', '.join(held)}, not {method}.")

    def _query(self, name: inputs.ImageName, marks: inputs.Options) -> Entry | Case:
        is_marked = (marks.box, marks.point, marks.slice) != (None, None, None)
        if name.case is not None and name.upload is None and not is_marked:
            return self.case(name.case)
        item = _marked(self.viewer_image(name), marks)
        return Entry(Decoded(item, name.case or ""))

    def _judged(self, name: str) -> Entry | Case:
        """What `like` and `unlike` name: an upload, or else a case."""
        image = self.uploads.get(name)
        return Entry(Decoded(_marked(image, inputs.Options()))) if image else self.case(name)

    def _search(self, queries: Sequence[Entry | Case], body: inputs.Options) -> Hits:
        options = body.search_options()
        self._check_held(options.get("method"))
        for name in options:
            if OPTIONS[name].metavar == "CASE":
                options[name] = list(map(self._judged, options[name]))
        return self.collection.search(
            queries[0] if len(queries) == 1 else queries or None, **options
        )


def _marked(image: ViewerImage, options: inputs.Options) -> Item:
    return image.marked(Region.of(options.box, options.point), options.slice)


async def _state_of(request: Request) -> ServerState:
    state: ServerState = request.app.state.server
    return state


State = Annotated[ServerState, Depends(_state_of)]
