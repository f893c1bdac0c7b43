"""Which files make one scene, going by their names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..files.images import IMAGE_SUFFIXES
from ..files.remote import Remote

RASTER_SUFFIXES = IMAGE_SUFFIXES | {".vrt", ".img", ".dim", ".nc", ".ntf", ".nitf", ".jp2", ".j2k"}
RAW_SUFFIXES = frozenset(
    {"", ".bil", ".bin", ".bip", ".bsq", ".dat", ".raw"}
)  # rasters if a .hdr describes them
SIDECAR_SUFFIXES = frozenset(
    {".aux", ".bpw", ".dbf", ".hdr", ".j2w", ".jgw", ".msk", ".ovr", ".pgw", ".prj", ".rpb", ".shx"}
    | {".tfw", ".tifw", ".wld", ".xml"}
)
POLARISATIONS = ("VV", "HH", "VH", "HV")
POLARISATION = re.compile(rf"(?<![a-z])({'|'.join(POLARISATIONS)})(?![a-z])", re.IGNORECASE)
# What HyP3, xView3 and their like put beside the radar bands, after the part of the name that they share.
_COMPANION = re.compile(
    r"|area|bathymetry|dem|(local_?)?(inc(idence)?_?)?(angle|map)|inc|ls_map|mask|owi\w+|rgb"
)


@dataclass(frozen=True)
class Bands:
    """A scene with a file for each polarisation. It goes by the name of the first."""

    files: tuple[Path, ...]

    def __str__(self) -> str:
        return str(self.files[0])


Source = Path | Bands | Remote


def files_of(source: Source) -> tuple[Path, ...]:
    return source.files if isinstance(source, Bands) else () if isinstance(source, Remote) else (source,)


def is_safe(path: Path) -> bool:
    """Whether `path` is a folder in Sentinel-1's layout."""
    return path.is_dir() and (path.suffix.lower() == ".safe" or (path / "manifest.safe").exists())


def is_raster(path: Path, beside: set[str]) -> bool:
    """`beside` holds the lower-case names in its folder."""
    suffix, headers = path.suffix.lower(), {f"{path.stem}.hdr".lower(), f"{path.name}.hdr".lower()}
    return suffix in RASTER_SUFFIXES or (suffix in RAW_SUFFIXES and bool(headers & beside))


def scenes_among(files: Iterable[Path]) -> tuple[list[Source], list[Path]]:
    """The scenes, in the order of their first files, and the files that only accompany one."""
    groups: dict[object, dict[str, Path]] = defaultdict(dict)
    stems: dict[Path, set[str]] = defaultdict(set)  # what the names of a folder's scenes begin with
    for file in files:
        key: object = file
        if len(parts := POLARISATION.split(file.name)) == 3:
            before, polarisation, after = parts
            # Sentinel-1's own names end in the band's number.
            after = re.sub(r"-00\d(?=\.)", "", after) if before.lower().startswith("s1") else after
            shared = file.parent, before, after.lower()
            key = file if polarisation.upper() in groups[shared] else shared
            stems[file.parent].add(before.lower().rstrip("_-. "))
        groups[key][parts[1].upper() if len(parts) == 3 else ""] = file

    scenes: list[Source] = []
    companions = []
    for group in groups.values():
        first, *others = (group[name] for name in (*POLARISATIONS, "") if name in group)
        if "" in group and _accompanies(first.stem.lower(), stems[first.parent]):
            companions.append(first)
        else:
            scenes.append(Bands((first, *others)) if others else first)
    return scenes, companions


def _accompanies(name: str, stems: set[str]) -> bool:
    ends = [0, *(match.start() for match in re.finditer(r"[-_. ]|$", name))]
    return any(name[:end] in stems and _COMPANION.fullmatch(name[end:].lstrip("-_. ")) for end in ends)
