"""Where the SPMRL 2014 release keeps its dependency files."""

from pathlib import Path

LANGUAGES = ("arabic", "basque", "french", "german", "hebrew", "hungarian", "korean", "polish", "swedish")


def find_splits(manual_dir: Path, language: str, tags: str) -> dict[str, list[Path]]:
    """The files of each split that is present; nothing if there is no training file.

    Args:
        manual_dir: Holds SPMRL_SHARED_2014[_NO_ARABIC] or single <LANGUAGE>_SPMRL folders, or is one.
        tags: "pred" or "gold".
    """
    name = f"{language.upper()}_SPMRL"
    for folder in [manual_dir / name, *sorted(manual_dir.glob(f"SPMRL_SHARED_2014*/{name}")), manual_dir]:
        # The language's case varies between copies of the release.
        files = {path.name.lower(): path for path in sorted(folder.glob(f"{tags}/conll/*/*.conll"))}
        names = {split: f"{split}.{language}.{tags}.conll" for split in ("train", "train5k", "dev", "test")}
        splits = {split: [files[name]] for split, name in names.items() if name in files}
        # Hebrew and Swedish have only train5k.
        if train := splits.get("train") or splits.get("train5k"):
            return {"train": train, **splits}
    return {}
