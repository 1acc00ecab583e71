"""Whether two frames differ by no more than scaling and compression account for.

Those leave noise along every edge, where another digit leaves one mark. So a difference must be small, and must also
not stand out from the rest of the difference. docs/benchmarks.md says what the limits were set on.
"""

import math
from dataclasses import dataclass

from PIL import Image

from sitecrawler.images.decoding import laid_on
from sitecrawler.images.difference import Difference, differences
from sitecrawler.images.planes import Plane
from sitecrawler.images.scaling import has_finer_detail, shrunk_like
from sitecrawler.images.small_print import has_print_in_colour_alone, has_small_print
from sitecrawler.images.transparency import may_be_judged_on_white


@dataclass(frozen=True, slots=True)
class Limits:
    luma: float
    chroma: float
    # A mark stands out if it passes the runner-up so many times, and by so much.
    times: float
    margin: float


# By whether the smaller frame lost detail, which fades a mark, and whether a JPEG's steps account for its noise.
_LIMITS = {
    (False, False): Limits(luma=6.0, chroma=8.0, times=2.6, margin=0.9),
    (False, True): Limits(luma=3.0, chroma=3.4, times=2.2, margin=0.7),
    (True, False): Limits(luma=2.8, chroma=5.0, times=2.0, margin=0.35),
    (True, True): Limits(luma=1.5, chroma=2.4, times=2.0, margin=0.35),
}
_MARGIN_IN_CHROMA, _MARGIN_IN_LOSSY_CHROMA = 0.7, 1.5
_MOST_TINT = 2.6
_THUMBNAIL_SHRINKING = 2.2
# Many marks hide each other, but not from the rest of a picture that hardly differs at all.
_TIMES_THE_USUAL, _MARGINS_OVER_THE_USUAL = 9, 2.5


def distance(large: Image.Image, small: Image.Image, steps: Plane, *, is_lossy: bool) -> float:
    """Over 1 for different frames."""
    see_through = [image for image in (large, small) if image.mode == "RGBA"]
    if len(see_through) == 1 and not may_be_judged_on_white(
        *see_through, is_the_one_kept=see_through[0].size == large.size
    ):
        return math.inf
    grounds = ("white", "black") if len(see_through) == 2 else ("white",)
    worst = 0.0
    for ground in grounds:
        ours = laid_on(ground, large)
        worst = max(worst, _opaque_distance(ours, laid_on(ground, small), steps, is_lossy=is_lossy))
        if worst <= 1 and is_lossy and _would_hide_a_digit(ours, small):
            return math.inf
    return worst


def _would_hide_a_digit(large: Image.Image, small: Image.Image) -> bool:
    """In the noise of a lossy pair."""
    is_a_thumbnail = large.width > small.width * _THUMBNAIL_SHRINKING
    return (is_a_thumbnail and has_small_print(large)) or has_print_in_colour_alone(large)


def _opaque_distance(large: Image.Image, small: Image.Image, steps: Plane, *, is_lossy: bool) -> float:
    is_scaled = large.size != small.size
    luma, *chromas = differences(shrunk_like(large, small) if is_scaled else large, small, steps, is_scaled=is_scaled)
    chroma_margin = _MARGIN_IN_LOSSY_CHROMA if is_lossy else _MARGIN_IN_CHROMA

    def share_of(limits: Limits) -> float:
        shares = (_share(each, limits.chroma, limits.times, chroma_margin) for each in chromas)
        return max(_share(luma, limits.luma, limits.times, limits.margin), *shares)

    loose, tight = (share_of(_LIMITS[is_faded, bool(steps.any())]) for is_faded in (False, True))
    # Looking for detail is slow, so it is left until it decides.
    return tight if is_scaled and loose <= 1 < tight and has_finer_detail(large, small) else loose


def _share(found: Difference, most: float, times: float, margin: float) -> float:
    return max(
        found.unexplained / most,
        found.tint / _MOST_TINT,
        found.unexplained / (margin + times * found.runner_up),
        found.peak / (_MARGINS_OVER_THE_USUAL * margin + _TIMES_THE_USUAL * found.usual),
    )
