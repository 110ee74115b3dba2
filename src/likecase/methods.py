"""The presets. Each row is a name and three stages: features → encoding → ranking."""

from dataclasses import replace

from likecase.cases.case import Kind
from likecase.encoding import pruning
from likecase.encoding.adapted import Adapted
from likecase.encoding.aggregates import Fisher, Vlad
from likecase.encoding.dictionary import Dictionary
from likecase.encoding.fusion import Fusion
from likecase.encoding.latent import LatentTopics
from likecase.encoding.plain import AsIs, GiftValues, Standardised
from likecase.encoding.pruning import PrunedDictionary
from likecase.encoding.region_profile import RegionProfile
from likecase.encoding.regions import RegionBags, RegionValues
from likecase.encoding.word_lists import WordLists
from likecase.features.blobs import Blobs
from likecase.features.gift import Gift
from likecase.features.gift_layout import BANDS, groups
from likecase.features.local import Global, Local
from likecase.features.network.network import DINOV2, SIGLIP2
from likecase.features.network.stages import Embedding, PooledTokens
from likecase.features.regional import Regional
from likecase.pipeline.catalogue import Presets
from likecase.pipeline.method import Method
from likecase.ranking.inverted_file import InvertedFile
from likecase.ranking.itra import itra
from likecase.ranking.lmnn import Lmnn
from likecase.ranking.neighbours import Euclidean, cosine, euclidean
from likecase.ranking.svm import Svm
from likecase.ranking.word_index import WordIndex

# PD-LST and what its paper compares it with. They encode a bag of local descriptors.
_OF_BAGS = (
    Method("pd-lst", Local(), PrunedDictionary(), euclidean),
    Method("pd-lst-large", Local(), WordLists(PrunedDictionary(words=10_000)), WordIndex),
    Method("bovw", Local(), Dictionary(), euclidean),
    Method("plsa-f", Local(), LatentTopics(), euclidean),
    Method("plsa-p", Local(), pruning.Meaningful(), euclidean),
    Method("vww", Local(), pruning.WeightedWords(), euclidean),
    Method("td", Local(), pruning.Truncated(), euclidean),
    Method("occ", Local(), pruning.Infrequent(), euclidean),
    Method("idf", Local(), pruning.Rare(), euclidean),
    Method("random-words", Local(), pruning.RandomWords(), euclidean),
    Method("small-kmeans", Local(), pruning.SmallDictionary(), euclidean),
    Method("fisher", Local(), Fisher(), euclidean),
    Method("vlad", Local(), Vlad(), euclidean),
    Method("lmnn", Local(), PrunedDictionary(), Euclidean(label_metric=Lmnn())),
    Method("bovw-lmnn", Local(), Dictionary(), Euclidean(label_metric=Lmnn())),
    Method("itra", Local(), PrunedDictionary(), Euclidean(reranker=itra)),
    Method("bovw-itra", Local(), Dictionary(), Euclidean(reranker=itra)),
)
_OF_PICTURES = (
    Method("deep", PooledTokens(f"{DINOV2}+{SIGLIP2}", reframes=True), Fusion(), cosine),
    Method("fast", PooledTokens(), Adapted(), cosine),
    Method("embedding", Embedding(), AsIs(), cosine),
    Method("siglip", Embedding(SIGLIP2), AsIs(), cosine),
    Method("blobs", Blobs(), Standardised(), Euclidean(topic_classifier=Svm)),
    Method("gift", Gift(), GiftValues(groups), InvertedFile(groups, BANDS)),
    Method("gfm", Global(), AsIs(), euclidean),
    *_OF_BAGS,
)
_OF_SUBJECTS = (
    Method("regions", Regional(), RegionProfile(), euclidean),
    Method("gfm", Regional(), RegionValues(), euclidean),
    # The same encodings, with a subject's regions in place of a picture's patches.
    *(replace(bag, features=Regional(), encoding=RegionBags(bag.encoding)) for bag in _OF_BAGS),
)

PRESETS: Presets = {
    Kind.PICTURE: {method.name: method for method in _OF_PICTURES},
    Kind.SUBJECT: {method.name: method for method in _OF_SUBJECTS},
}
"""By the kind of case. The first of each kind is its default."""
