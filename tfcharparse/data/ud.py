"""Universal Dependencies treebanks, from the repository that each has."""

import re
from pathlib import Path

import tensorflow_datasets as tfds

from tfcharparse.errors import InputError
from tfcharparse.treebank.conll import read_conll
from tfcharparse.treebank.sentence import EMPTY

RELEASE = "2.17"
HOME = "https://github.com/UniversalDependencies"


def download_treebank(name: str, data_dir: Path, mirror: str | None = None) -> tuple[list[Path], list[Path]]:
    """The training and dev files of a treebank such as "Hungarian-Szeged", downloaded once."""
    name = name.removeprefix("UD_")
    if not re.fullmatch(r"[A-Za-z_]+-\w+", name, re.ASCII):
        raise InputError(f"{name!r} is no treebank's name; give a language and a treebank, such as Hungarian-Szeged")
    url = f"{(mirror or HOME).rstrip('/')}/UD_{name}/archive/refs/tags/r{RELEASE}.tar.gz"
    manager = tfds.download.DownloadManager(download_dir=data_dir / "downloads", dataset_name="universal_dependencies")
    try:
        folder = Path(manager.download_and_extract(url))
    except (tfds.download.DownloadError, tfds.core.download.extractor.ExtractError, OSError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"cannot download {name} of UD {RELEASE} from {url}: {cause}") from None
    # A large training set comes in several files, such as train-a-1. Deeper folders are not part of the release.
    train, dev = (sorted(folder.glob(f"*/*-ud-{split}*.conllu")) for split in ("train", "dev"))
    if not train:
        raise InputError(f"{name} has no training set; to train on its other files, give --train those in {folder}")
    forms = [form for sentence in read_conll(train[0]) for form in sentence.forms]
    if forms.count(EMPTY) > len(forms) / 2:
        raise InputError(
            f"{name} comes without its words, for its licence; the README in {folder} says how to add them"
        )
    return train, dev
