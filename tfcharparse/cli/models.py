"""List the installed models, with their licences."""

import argparse

from tfcharparse.printable import visible
from tfcharparse.storage.manifest import EXPORT_MANIFEST, find_export, read_manifest
from tfcharparse.storage.names import installed


def configure(parser: argparse.ArgumentParser) -> None:
    """It has no options."""


def run(options: argparse.Namespace) -> None:
    folders = installed()
    if not folders:
        print("No model is installed. Install a model's wheel with pip, or make one with `train` and `package`.")
    for name, folder in folders.items():
        licence = read_manifest(find_export(folder) / EXPORT_MANIFEST).get("info", {}).get("licence")
        print(visible(f"{name:<16} {licence or 'licence not recorded':<24} {folder}"))
