"""How far a stage has come: a bar on a terminal, and a line now and then in a log."""

import logging
import time
from typing import Self

from tqdm import tqdm

LONGEST_SILENCE = 15  # seconds
logger = logging.getLogger(__name__)


class Progress:
    def __init__(self, name: str, total: int, unit: str, done: int = 0) -> None:
        self.name, self.total, self.unit, self.done = name, total, unit, done
        self._bar = tqdm(desc=name, total=total, unit=unit, initial=done, disable=None, leave=False)
        self._last_line = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def advance(self, count: int = 1) -> None:
        self.done += count
        self._bar.update(count)
        if self._bar.disable and time.monotonic() > self._last_line + LONGEST_SILENCE:
            logger.info("%s: %s %d of %d", self.name, self.unit, self.done, self.total)
            self._last_line = time.monotonic()
