"""One input of many, whose failure need not cost the others."""

from collections.abc import Callable

from ..detections import Detections
from ..detector import ShipDetector
from ..files.errors import InputError
from ..rasters.products import Source

Outcome = Detections | InputError


def attempt(
    detector: ShipDetector, source: Source, progress: Callable[[float], None] | None = None
) -> Outcome:
    try:
        return detector.detect(source, progress)
    except InputError as error:
        return error
    except Exception as error:  # running out of memory, say
        return InputError(f"{source}: could not be searched ({type(error).__name__}: {error})")
