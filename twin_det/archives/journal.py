"""What earlier runs have finished, so that the next one skips it."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any

from ..detections import Detections, Ship
from ..files.outputs import write_text, writing
from ..files.remote import Remote
from ..rasters.products import SIDECAR_SUFFIXES, Source
from ..weights import CAMERA, SHIPPED
from .discovery import parts_of


class Journal:
    """A hidden file beside `output`, with a line of JSON for each finished input.

    A line holds only while the input, the settings, the files that they name and this program are unchanged.
    """

    def __init__(self, output: Path, sources: Sequence[Source], settings: Mapping[str, Any]) -> None:
        self._path = output.with_name(f".{output.name}.finished")
        self._folders: dict[Path, dict[str, list[Path]]] = {}
        values = (
            item for value in settings.values() for item in (value if isinstance(value, list) else [value])
        )
        named = [Path(value) for value in values if isinstance(value, Path | str)]
        program = [SHIPPED, CAMERA, *sorted(Path(__file__).parents[1].rglob("*.py"))]
        common = json.dumps([settings, [self._stamp(path) for path in named + program]], default=str)
        self._keys = {
            str(source): hashlib.sha256(repr((common, source, self._stamp(source))).encode()).hexdigest()
            for source in sources
            if not isinstance(source, Remote)  # nothing tells that one has changed
        }
        self.finished: dict[str, Detections] = {}
        lines = self._path.read_bytes().splitlines() if self._path.exists() else []
        for line in lines:
            with suppress(ValueError, TypeError):  # a line cut short by a kill or a full disk
                key, ships, about = json.loads(line)
                if key == self._keys.get(about["source"]):
                    result = self.finished[about["source"]] = Detections(
                        (Ship(*ship) for ship in ships), "", 0, 0
                    )
                    vars(result).update(about, undetected=[Ship(*ship) for ship in about["undetected"]])
        if len(lines) > 2 * len(self._keys):
            write_text(self._path, "".join(map(self._line, self.finished.values())))

    def add(self, result: Detections) -> None:
        if result.source not in self._keys:
            return
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with writing(self._path), self._path.open("a", encoding="ascii") as file:
            file.write(self._line(result))

    def _line(self, result: Detections) -> str:
        return "\n" + json.dumps([self._keys[result.source], result, vars(result)], default=astuple)

    def _stamp(self, source: Source) -> list[tuple[str, int, int]]:
        """The size and time of each file that GDAL may read for `source`, sidecars included."""
        files = (
            file for part in parts_of(source) if part.is_file() for file in (part, *self._sidecars(part))
        )
        return [(file.name, file.stat().st_size, file.stat().st_ctime_ns) for file in files]

    def _sidecars(self, path: Path) -> list[Path]:
        if path.parent not in self._folders:
            by_stem = self._folders[path.parent] = defaultdict(list)
            for file in sorted(path.parent.iterdir()):
                if file.suffix.lower() in SIDECAR_SUFFIXES and file.is_file():
                    by_stem[file.name.partition(".")[0]].append(file)
        return self._folders[path.parent][path.name.partition(".")[0]]
