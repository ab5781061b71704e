"""The Turkish Web Treebank (Kayadelen, Öztürel & Bohnet, 2020; Apache-2.0), for the demo."""

from importlib import metadata
from pathlib import Path

from tfcharparse.extras import missing_extra
from tfcharparse.treebank.conll import read_conll, write_conll


def write_demo_treebank(folder: Path) -> dict[str, Path]:
    """Writes the official split: of each ten sentences of a file, the ninth is dev and the tenth test."""
    try:
        # Found without importing the package, whose generated protobuf code no longer loads.
        files = sorted(str(f.locate()) for f in metadata.files("turkish-treebanks") or () if f.suffix == ".conllu")
    except metadata.PackageNotFoundError:
        raise missing_extra("demo") from None
    numbered = [pair for file in files for pair in enumerate(read_conll(file))]
    folder.mkdir(parents=True, exist_ok=True)
    paths = {}
    for split, remainders in (("train", range(8)), ("dev", [8]), ("test", [9])):
        paths[split] = folder / f"{split}.conllu"
        write_conll((sentence for index, sentence in numbered if index % 10 in remainders), paths[split])
    return paths
