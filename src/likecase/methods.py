"""The methods: presets of three stages, features → encoding → ranking."""

from likecase.encoding.adapted import Adapted
from likecase.encoding.dictionary import Dictionary
from likecase.encoding.pruning import PrunedDictionary
from likecase.encoding.training import AsIs
from likecase.features.given import Given
from likecase.features.network.stages import ClassToken, PooledTokens
from likecase.features.sift import Sift
from likecase.method import Method
from likecase.ranking.neighbours import cosine, euclidean

PRESETS = {
    method.name: method
    for method in (
        Method("deep", PooledTokens(), Adapted(), cosine, flags_strangers=True),
        Method("embedding", ClassToken(), AsIs(), cosine, flags_strangers=True),
        Method("pd-lst", Sift(), PrunedDictionary(), euclidean),
        Method("bovw", Sift(), Dictionary(), euclidean),
    )
}
DEFAULT = "deep"


def of_given_vectors(name: str) -> Method:
    return Method(name, Given(name), AsIs(), cosine, flags_strangers=True)
