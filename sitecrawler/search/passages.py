"""Finds the stretch of a text in which most of a query's terms stand close together."""

from collections.abc import Sequence

from sitecrawler.search.highlighter import Span

_REACH = 120


def find_best_passage(
    spans: Sequence[Sequence[Span]], weights: Sequence[float], start: int, end: int, reach: int = _REACH
) -> tuple[float, Span | None]:
    """Return the summed weight of the terms in the best passage from `start` to `end`, and its first match.

    `spans` has the matches of each term. Of equal passages, the first one wins.
    """
    matches = sorted((span, term) for term, some in enumerate(spans) for span in some if start <= span[0] < end)
    counts = [0] * len(spans)
    best: tuple[float, Span | None] = 0.0, None
    weight, first = 0.0, 0
    for span, term in matches:
        weight += 0 if counts[term] else weights[term]
        counts[term] += 1
        # A match leaves the passage when it is too far back, or when its term has come again.
        while counts[(oldest := matches[first])[1]] > 1 or oldest[0][0] < span[0] - reach:
            counts[oldest[1]] -= 1
            weight -= 0 if counts[oldest[1]] else weights[oldest[1]]
            first += 1
        if weight > best[0] + 1e-9:
            best = weight, matches[first][0]
    return best
