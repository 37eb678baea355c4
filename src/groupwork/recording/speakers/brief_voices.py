"""Finding students who say only a word now and then, as in a group that one voice has taken over.

Their segments are too few and short to hold a cluster together, so clustering gives them to whoever is
nearest. But they lie much further from that speaker's centroid than the speaker's own words do.
"""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from groupwork.data.arrays import Ints
from groupwork.recording.speakers.segment_table import SegmentTable
from groupwork.recording.turns import MAX_SPEAKERS

# A main voice has this many segments that are longer than a word: over a second each.
_FEWEST_PHRASES, _PHRASE_WEIGHT = 2, 0.8
_LEAST_EVIDENCE = 0.25  # About a third of a second
# Squared distances between embeddings: from every main voice, and between two brief ones.
_FROM_MAIN, _BETWEEN_BRIEF = 0.45, 0.54
_FEWEST_SEGMENTS = 3  # Fewer may be a cough or a laugh.


def with_brief_voices(table: SegmentTable, labels: Ints, speakers: int | None) -> Ints:
    """The labels, with new ones for brief voices, if one main voice or fewer than `speakers` were found."""
    members = labels[:, None] == np.arange(labels.max() + 1)
    weights = members * table.weight[:, None]
    main = weights[:, (weights >= _PHRASE_WEIGHT).sum(axis=0) >= _FEWEST_PHRASES]
    if not 0 < main.shape[1] < (speakers or 2):
        return labels
    centroids = (main / main.sum(axis=0)).T @ table.embeddings
    distances = np.square(table.embeddings[:, None] - centroids).sum(axis=2).min(axis=1)
    far = (distances > _FROM_MAIN) & (table.evidence >= _LEAST_EVIDENCE) & (labels >= 0)
    # A small cluster of such segments is often several brief voices together.
    dissolved = table.evidence @ (members & far[:, None]) > table.evidence @ members / 2
    brief = far | members[:, dissolved].any(axis=1)
    room = (speakers or MAX_SPEAKERS) - (~dissolved).sum()
    if far.sum() < _FEWEST_SEGMENTS or room < 1:
        return labels
    tree = linkage(table.embeddings[brief], "average", "sqeuclidean")
    most = min(room, fcluster(tree, _BETWEEN_BRIEF, "distance").max())
    splits = (fcluster(tree, count, "maxclust") for count in range(most, 0, -1))
    labels = labels.copy()
    # One word alone is not enough to show one more voice.
    labels[brief] = labels.max() + next(split for split in splits if np.bincount(split)[1:].min() > 1)
    return labels
