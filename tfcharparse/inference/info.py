"""What a model records about itself."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

RECORDED = ("version", "trained_on", "settings", "dev_scores", "labels", "licence")  # None in format 1


def model_info(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """From an export's manifest."""
    return {
        **dict.fromkeys(RECORDED),
        **deepcopy(manifest.get("info") or {}),
        "format_version": manifest.get("format_version"),
        "reads_text": bool(manifest.get("reads_text")),
        "tag_column": manifest.get("tag_column"),
    }
