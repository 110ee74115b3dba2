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
from likecase.cases.record import Record
from likecase.cases.region import Region
from likecase.collection import Collection
from likecase.errors import LikecaseError, UsageError
from likecase.features.network.stages import Network
from likecase.parallel import CORES
from likecase.results.hits import Hits
from likecase.sources.entry import Entry
from likecase.web import shapes
from likecase.web.cache import ImageCache
from likecase.web.listing import Listing
from likecase.web.matching_parts import matching_parts
from likecase.web.settings import Settings
from likecase.web.uploads import read_upload
from likecase.web.viewer import Decoded, ViewerImage

PASSED_ON = shapes.Options.model_fields.keys() - {"box", "point", "slice", "like", "unlike"}


class ServerState:
    def __init__(self, collection: Collection, settings: Settings) -> None:
        self.collection, self.settings = collection, settings
        self.listing = Listing(collection)
        self.uploads, self.films = ImageCache(), ImageCache()
        # Each decoding may take a gigabyte for a moment.
        self._decoding = threading.Semaphore(min(CORES, 4))

    def record(self, id: str) -> Record:
        """By id only. The collection itself would also take a path or an address."""
        if record := self.collection.store.cases.with_id(id):
            return record
        raise HTTPException(404, "No case has that id. It may have been removed.")

    def cases(self, ids: Sequence[str]) -> list[Case]:
        return [Case(id=self.record(id).id) for id in ids]

    def decoded(self, files: Sequence[UploadFile]) -> ViewerImage:
        with self._decoding:
            return ViewerImage(read_upload([(file.filename or "", file.file) for file in files]))

    def film(self, shown: shapes.Shown) -> ViewerImage:
        if (shown.case is None) == (shown.upload is None):
            raise UsageError("Name either a case or an upload.")
        if shown.case is None:
            if film := self.uploads.get(shown.upload):
                return film
            raise HTTPException(404, "Uploads are not kept, and this one is gone. Open it again.")
        record = self.record(shown.case)
        if film := self.films.get(key := (record.id, record.listings[0].stamp, record.content)):
            return film
        with self._decoding:
            film = ViewerImage.of(self.collection.store, record)
        return film if film.notice else self.films.put(key, film)

    def search(self, asked: shapes.Search) -> Hits:
        is_marked = (asked.box, asked.point, asked.slice) != (None, None, None)
        if is_marked or asked.upload is not None:
            return self.search_film(self.film(asked), asked, asked.case or "")
        return self._search(None if asked.case is None else self.cases([asked.case])[0], asked)

    def search_film(self, film: ViewerImage, options: shapes.Options, id: str = "") -> Hits:
        hits = self._search(Entry(Decoded(_marked(film, options), id)), options)
        return replace(hits, query=id or "upload")

    def parts(self, asked: shapes.Comparison) -> dict[str, Any]:
        method = self.collection.catalogue.named(self._held(asked.method))
        if not isinstance(network := method.features, Network):
            return {"notice": f"The method {method.name} cannot show which parts match."}
        ours = self.film(asked)
        theirs = self.film(shapes.Shown(case=asked.hit))
        if ours.notice or theirs.notice:
            return {"notice": "Showing which parts match needs both full images."}
        here, there = ours.place_of(asked.slice), theirs.place_of(asked.hit_slice)
        query, hit = matching_parts(network, _marked(ours, asked).key, theirs.picture(there))
        return {"query": query._asdict() | {"place": here}, "hit": hit._asdict() | {"place": there}}

    def warm_up(self) -> None:
        """Load the vectors and the network, so that the first visitor does not wait for them."""
        with suppress(LikecaseError):
            self.listing.info()
            for case in self.listing.page({}, 0, 1)[1]:
                self.collection.search(case, like=self.listing.page({}, 1, 1)[1])
                self.collection.search(Entry(Decoded(Picture(Image.linear_gradient("L")))))

    def _held(self, method: str | None) -> str:
        held = list(self.collection.store.methods.held())
        if method and method not in held:
            raise UsageError(f"The collection holds {', '.join(held)}, not {method}.")
        return method or held[0]

    def _search(self, query: Entry | Case | None, options: shapes.Options) -> Hits:
        self._held(options.method)
        return self.collection.search(
            query,
            like=self.cases(options.like),
            unlike=self.cases(options.unlike),
            **options.model_dump(include=PASSED_ON),
        )


def _marked(film: ViewerImage, options: shapes.Options) -> Item:
    return film.marked(Region.of(options.box, options.point), options.slice)


async def _room(request: Request) -> ServerState:
    room: ServerState = request.app.state.room
    return room


State = Annotated[ServerState, Depends(_room)]
