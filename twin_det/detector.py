"""`ShipDetector`."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .context.explain import check_for_ais, explain
from .detections import Detections, Found, to_ships
from .files.errors import InputError
from .files.remote import Remote, is_remote
from .files.times import parse_time
from .rasters.acquisition import with_time
from .rasters.products import Source
from .rasters.scenes import Picture, Scene, open_scene, scene_zoom
from .search.finding import Search
from .search.looks import look
from .search.merging import with_long_hulls
from .search.network import ShipNetwork

if TYPE_CHECKING:
    from .geography.masks import Exclusions

# A network that has not learned hulls finds a long one in pieces, but for a look in pixels this coarse.
_COARSE_PIXEL_M = 4.5


class ShipDetector:
    """Finds ships in a picture, a raster, a Sentinel-1 product or an array.

    Args:
        weights: the shipped "radar" (the default) or "camera", a weights file or a training checkpoint.
        threshold: the lowest score to report. By default, the one stored with the weights.
        device: "cpu", "cuda" or "cuda:N". By default, CUDA where there is one.
        land: True for the packaged coastline and the water that the scene shows behind it,
             False for no mask, or a file of the areas to leave out.
        aoi: a file of the areas to search, or "west,south,east,north".
        ignore: a file of fixed objects, such as platforms and turbines.
        ais: AIS files or folders of them, by which each ship gets a `status`.
        time: when the scenes were taken, in place of what they say. It is UTC unless it has a zone.
        exhaustive: run the float network on every unmasked pixel, with no int8 and no skipping of empty sea.
        callers: how many threads will call it at once. Small pictures go faster so than one by one.
    """

    def __init__(
        self,
        weights: Path | str | None = None,
        threshold: float | None = None,
        device: str | None = None,
        *,
        land: bool | Path | str = True,
        aoi: Path | str | None = None,
        ignore: Path | str | None = None,
        ais: Path | str | Sequence[Path | str] | None = None,
        time: datetime | str | None = None,
        exhaustive: bool = False,
        callers: int = 1,
    ) -> None:
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"threshold {threshold}: expected a score from 0 to 1")
        self._choices = land, aoi, ignore
        self._needs_georeferencing = aoi is not None or ignore is not None or not isinstance(land, bool)
        if self._needs_georeferencing:
            _ = self.exclusions  # a bad file is reported now
        self._time, self._ais = parse_time(time) if time else None, None
        if ais:
            from .context.reports import AisFiles

            self._ais = AisFiles([Path(ais)] if isinstance(ais, Path | str) else list(map(Path, ais)))
        self.network = ShipNetwork(weights, device, not exhaustive, callers)
        self.threshold = self.network.default_threshold if threshold is None else threshold
        self.exhaustive = exhaustive

    @cached_property
    def exclusions(self) -> "Exclusions":
        from .geography.masks import Exclusions

        return Exclusions(*self._choices)

    def detect(
        self,
        source: Source | str | np.ndarray,
        progress: Callable[[float], None] | None = None,
    ) -> Detections:
        """The ships in a file, a product or a COG at an address; or in an array of pixels or radar values.

        `progress` is called now and then with the share that is done.
        """
        source = Remote(str(source)) if is_remote(source) else source
        name, classes = "array" if isinstance(source, np.ndarray) else str(source), self.network.classes
        with open_scene(source, self.network.greys, lambda: self.exclusions) as scene:
            if self._needs_georeferencing and not scene.geo:
                raise InputError(f"{name}: has no georeferencing, so masks and areas cannot be placed on it")
            if self.network.looks and not isinstance(scene, Picture):
                raise InputError(f"{name}: a camera's weights take 8-bit pictures with no georeferencing")
            taken = with_time(scene.acquisition, self._time, name)
            if self._ais:
                check_for_ais(name, scene, taken)
            found = self._find(scene, progress)
            masked = scene.mask.share() if scene.mask else 0.0
            result = Detections(to_ships(found, classes), name, scene.width, scene.height, masked, classes)
            return explain(result, scene, taken, self._ais)

    __call__ = detect

    def _find(self, scene: Scene, progress: Callable[[float], None] | None) -> Found:
        if self.network.looks:
            return look(self.network, scene.rows(0, scene.height), self.threshold)
        search = Search(self.network, self.threshold, screened=not self.exhaustive)
        if not scene.geo:
            return search(scene, np.full(2, self.network.picture_zoom(scene.width, scene.height)), progress)
        from .geography.locating import locate

        found = search(scene, scene_zoom(scene.geo, scene.wide), progress)
        if not self.network.knows_hulls and scene.geo.pixel_m.max() < _COARSE_PIXEL_M * 2 / 3:
            coarse = search(scene, scene_zoom(scene.geo, scene.wide, _COARSE_PIXEL_M))
            found = with_long_hulls(found, coarse, scene.geo.pixel_m)
        found = locate(found, scene.geo)
        return scene.mask.exclude(found) if scene.mask else found
