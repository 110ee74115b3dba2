"""Bring the text index up to date at the end of a run, so that no search has to."""

from likecase.cases.text import Wording
from likecase.features.text.sentence_encoder import sentence_encoder
from likecase.pipeline.keyword_index import KeywordIndex
from likecase.pipeline.passage_index import PassageIndex
from likecase.store.store import Store


def index_text(store: Store) -> None:
    """Only blocks with a changed case are worked on, each in a transaction of its own.

    The sentence encoder is fetched only if some case has a report.
    """
    database, blocks = store.database, store.text.blocks()
    for block in blocks:
        with database.transaction(write=True):
            KeywordIndex(store).summary(block)
    with database.transaction():
        wording = KeywordIndex(store).wording
    if wording.max() < Wording.REPORT or not (encoder := sentence_encoder()):
        return
    for block in blocks:
        with database.transaction(write=True):
            vectors = PassageIndex(store, KeywordIndex(store), encoder)
            if not vectors.load(block):
                vectors.derive(block)
