"""A Cloud Optimized GeoTIFF at an address, of which GDAL fetches the blocks that are read."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from .addresses import public_name
from .errors import InputError

if TYPE_CHECKING:
    from rasterio.io import DatasetReader

TIMEOUT_S = 30
_ADDRESS = re.compile(r"(https?|s3)://[^\s/?#]+/[^\s?#]+(\?\S*)?", re.IGNORECASE)
_CREDENTIALS = ("AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_NO_SIGN_REQUEST")


def _without_signatures(record: logging.LogRecord) -> bool:
    record.msg, record.args = re.sub(r"(?<=://)[^/\s]*@|\?\S*=\S*", "", record.getMessage()), ()
    return True


for _name in ("rasterio._env", "rasterio._err", "rasterio._base", "rasterio._io", "rasterio.env"):
    logging.getLogger(_name).addFilter(_without_signatures)


@dataclass(frozen=True)
class Remote:
    """It goes by its address without the user, password and parameters, which is where signatures are."""

    address: str = field(repr=False)

    def __post_init__(self) -> None:
        if not _ADDRESS.fullmatch(self.address) or public_name(self.address.partition("?")[0]).endswith(
            "..."
        ):
            raise InputError(f"{public_name(self.address)}: expected the address of a GeoTIFF")

    def __str__(self) -> str:
        parts = urlsplit(self.address)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(unquote(urlsplit(self.address).path))


def is_remote(name: object) -> bool:
    return isinstance(name, str) and name.lower().startswith(("http://", "https://", "s3://"))


@contextmanager
def open_remote(remote: Remote) -> Iterator["DatasetReader"]:
    """Only this address is fetched: no listing, sidecar or other format. GDAL's messages quote it whole."""
    import rasterio
    from rasterio.errors import RasterioError

    from .gdal import SETTINGS, open_with

    scheme, _, rest = remote.address.partition("://")
    name = f"/vsis3/{rest}" if scheme.lower() == "s3" else f"/vsicurl/{scheme.lower()}://{rest}"
    known = any(map(os.environ.get, _CREDENTIALS)) or Path("~/.aws/credentials").expanduser().exists()
    settings = SETTINGS | {
        "CPL_VSIL_CURL_ALLOWED_FILENAME": name,
        "CPL_VSIL_CURL_NON_CACHED": name,  # or a failure would be remembered
        "CPL_VSIL_CURL_USE_HEAD": "NO",  # a signature is for one method
        "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
        "GDAL_NUM_THREADS": "1",  # its own threads would print their errors
        "GDAL_HTTP_CONNECTTIMEOUT": TIMEOUT_S,
        "GDAL_HTTP_LOW_SPEED_TIME": TIMEOUT_S,
        "GDAL_HTTP_LOW_SPEED_LIMIT": 1,
        "GDAL_HTTP_MAX_RETRY": 2,
        "GDAL_HTTP_RETRY_DELAY": 0.5,
        "GTIFF_DIRECT_IO": "NO",
    }
    with rasterio.Env(**settings, **{} if known else {"AWS_NO_SIGN_REQUEST": "YES"}):
        try:
            dataset = open_with(name, ["GTiff"])
        except RasterioError as error:
            raise InputError(f"{remote}: {_cause(str(error))}") from None
        with dataset:
            yield dataset


def _cause(message: str) -> str:
    causes = {
        r"code: 40[13]|access ?denied": "access was refused; if it is signed, the signature may have run out",
        r"code: 404|does not exist|no such": "there is no such file",
        r"code: (4\d\d|5\d\d)": "the server answered with an error",
        r"range": "its server cannot send parts of a file; download it first",
        r"too slow|timed out": f"its server was silent for {TIMEOUT_S} s",
        r"ssl|certificate": "its server's certificate is not trusted",
        r"not recognized as|TIFF[A-Z]": "not a GeoTIFF; other kinds of scene must be downloaded first",
    }
    said = re.sub(r"/vsi\S+", "", message)
    return next(
        (cause for pattern, cause in causes.items() if re.search(pattern, said, re.I)),
        "its server cannot be reached",
    )
