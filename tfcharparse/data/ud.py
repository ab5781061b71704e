"""Universal Dependencies treebanks, from the repository that each has."""

import gzip
import logging
import tarfile
import tempfile
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

from tqdm import tqdm

from tfcharparse.data.ud_names import RELEASE, full_name, same_language, suggestion
from tfcharparse.errors import InputError
from tfcharparse.files import GZIP_ERRORS
from tfcharparse.treebank.conll import read_conll
from tfcharparse.treebank.sentence import EMPTY

HOME = "https://github.com/UniversalDependencies"
TIMEOUT = 30.0  # seconds that the server may stay silent
logger = logging.getLogger(__name__)


def download_treebank(name: str, data_dir: Path, mirror: str | None = None) -> tuple[list[Path], list[Path]]:
    """The training and dev files of a treebank such as "Hungarian-Szeged", "hu_szeged" or "hu", downloaded once."""
    name = full_name(name)
    folder = data_dir / "downloads" / f"UD_{name}-r{RELEASE}"
    if not folder.is_dir():
        _download(name, f"{(mirror or HOME).rstrip('/')}/UD_{name}/archive/refs/tags/r{RELEASE}.tar.gz", folder)
    # A large training set comes in several files, such as train-a-1. Deeper folders are not part of the release.
    train, dev = (sorted(folder.glob(f"*-ud-{split}*.conllu")) for split in ("train", "dev"))
    if not train:
        advice = f"to train on its other files, give --train those in {folder}"
        if others := [other for other in same_language(name) if other != name]:
            advice += f"; the language also has {', '.join(others)}"
        raise InputError(f"{name} has no training set; {advice}")
    forms = [form for sentence in read_conll(train[0]) for form in sentence.forms]
    if forms.count(EMPTY) > len(forms) / 2:
        raise InputError(
            f"{name} comes without its words, for its licence; the README in {folder} says how to add them"
        )
    logger.info("%s is in %s, with its licence and test set", name, folder)
    return train, dev


def _download(name: str, url: str, folder: Path) -> None:
    """Makes `folder` only from a whole archive that holds a treebank, so that a failure is not remembered."""
    logger.info("downloading %s", url)
    failure = f"cannot download {name} of UD {RELEASE} from {url}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
        try:
            _unpack(url, scratch)
        except (tarfile.TarError, *GZIP_ERRORS):
            raise InputError(f"{failure}: the reply is not a whole, valid .tar.gz archive") from None
        except TimeoutError:
            raise InputError(f"{failure}: the server sent nothing for {TIMEOUT:g} seconds") from None
        except HTTPError as error:
            is_misspelt = error.code == 404 and name not in same_language(name)
            raise InputError(f"{failure}: {error}" + (f"; {suggestion(name)}" if is_misspelt else "")) from None
        except (OSError, HTTPException, ValueError) as error:
            raise InputError(f"{failure}: {getattr(error, 'reason', error)}") from None
        files = sorted(Path(scratch).glob("*/*.conllu"))
        if not files:
            raise InputError(f"{failure}: the archive holds no treebank")
        try:
            files[0].parent.rename(folder)
        except OSError:
            if not folder.is_dir():  # or else another run has finished the same download first
                raise


def _unpack(url: str, folder: str) -> None:
    with urlopen(url, timeout=TIMEOUT) as response:
        size = int(response.headers.get("Content-Length", 0)) or None
        with (
            tqdm.wrapattr(response, "read", total=size, desc="downloading", leave=False, disable=None) as counted,
            gzip.open(counted) as unzipped,
            tarfile.open(fileobj=unzipped, mode="r|") as archive,
        ):
            archive.extractall(folder, filter="data")
            unzipped.read()  # gzip checks its checksum only at the end
