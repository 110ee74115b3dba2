"""The nearest neighbours of every point at once, by FAISS."""

import numpy as np

from likecase.arrays import Array, FloatArray, IntArray, unit

EXACT = 2e10
"""Up to this many multiplications, each point is compared with every other."""

TRAINING = 24
"""Points for each cell of the index, from which its cells are learnt."""

PAGE = 65_536


def neighbour_graph(points: Array, count: int, *, cells: int = 8) -> tuple[IntArray, FloatArray]:
    """The places of each point's `count` nearest others by angle, and their cosines.

    Among many points, each is compared only with those in the `cells` nearest cells of an inverted
    file. A neighbour that is lacking has the point's own place, and the cosine −1.
    """
    import faiss

    total, length = points.shape
    if total * total * length <= EXACT:
        index = faiss.IndexFlatIP(length)
    else:
        lists = int(np.sqrt(total * cells))
        index = faiss.index_factory(length, f"IVF{lists},SQfp16", faiss.METRIC_INNER_PRODUCT)
        index.cp.niter, index.cp.min_points_per_centroid, index.nprobe = 4, 1, cells
        index.train(_directions(points[:: max(1, total // (TRAINING * lists))]))
    pages = [slice(start, start + PAGE) for start in range(0, total, PAGE)]
    for page in pages:
        index.add(_directions(points[page]))

    places, cosines = np.zeros((total, count), np.int32), np.zeros((total, count), np.float32)
    for page in pages:
        scores, found = index.search(_directions(points[page]), count + 1)
        own = page.start + np.arange(len(found))[:, None]
        is_other = (found != own) & (found >= 0)
        kept = np.argsort(~is_other, axis=1, stable=True)[:, :count]
        places[page] = np.take_along_axis(np.where(is_other, found, own), kept, 1)
        cosines[page] = np.take_along_axis(np.where(is_other, scores, -1), kept, 1)
    return places, cosines


def _directions(points: Array) -> FloatArray:
    return unit(points.astype(np.float32))
