"""Ward's clustering and the L-method, by brute force."""

from itertools import combinations

import numpy as np


def merges(gram):
    """Return the merge heights and the partition before each merge, from inner products."""
    clusters = [[row] for row in range(len(gram))]

    def height(pair):
        S, T = pair
        square = (
            gram[np.ix_(S, S)].mean() + gram[np.ix_(T, T)].mean() - 2 * gram[np.ix_(S, T)].mean()
        )
        return np.sqrt(2 * len(S) * len(T) / (len(S) + len(T)) * max(square, 0))

    heights, partitions = {}, {len(clusters): clusters}
    while len(clusters) > 1:
        S, T = min(combinations(clusters, 2), key=height)
        heights[len(clusters)] = height((S, T))
        clusters = [cluster for cluster in clusters if cluster not in (S, T)] + [S + T]
        partitions[len(clusters)] = clusters
    return heights, partitions


def l_method(heights):
    """Return the knee of {cluster count: height of the merge that leaves one cluster fewer}."""

    def size_times_rmse(counts):
        y = np.array([heights[count] for count in counts])
        residual = y - np.polyval(np.polyfit(counts, y, 1), counts)
        return len(counts) * np.sqrt(np.mean(residual**2))

    def knee_up_to(last):
        return min(
            range(3, last - 1),
            key=lambda c: (
                size_times_rmse(range(2, c + 1)) + size_times_rmse(range(c + 1, last + 1))
            ),
        )

    largest = len(heights) + 1
    if largest < 5:  # Too few points for two lines.
        return 1
    knee = knee_up_to(largest)
    # The knee that did not fall is the answer, as in Salvador and Chan's loop.
    while (refined := knee_up_to(min(largest, max(2 * knee, 20)))) < knee:
        knee = refined
    return refined


def cluster_labels(rows, kernel, n_clusters):
    """Cluster the distinct rows in sorted order, and return a label for every row."""
    distinct, where = np.unique(rows, axis=0, return_inverse=True)
    heights, partitions = merges(kernel(distinct, distinct))
    count = l_method(heights) if n_clusters == "auto" else min(n_clusters, len(distinct))
    labels = np.empty(len(distinct), dtype=int)
    for label, members in enumerate(partitions[count]):
        labels[members] = label
    return labels[where.ravel()]
