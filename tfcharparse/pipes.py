"""Reading a pipe or a terminal so that a pause in it can be acted on."""

import codecs
import io
import os
import select
from collections.abc import Iterator

READ_BYTES = 65_536
# Seconds of silence that make a pause. A co-process sends little and waits. A producer that has sent much is
# more likely short of a core for a moment, and to answer it early would cost throughput.
SHORT_SILENCE, LONG_SILENCE = 0.002, 0.1
MUCH_BYTES = 32_768


class Pause(str):
    """Empty text, which stands where the input has stopped for now."""


PAUSE = Pause()


def arriving_lines(descriptor: int, encoding: str, longest: int) -> Iterator[str]:
    """Yields what `readline(longest)` would, and PAUSE before each wait.

    A text file cannot be asked whether its next line has come, so this drives the same decoders as it does.
    """
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("surrogateescape"), translate=True)
    unfinished, since_pause = "", 0
    while True:
        silence = SHORT_SILENCE if since_pause < MUCH_BYTES else LONG_SILENCE
        if not _is_readable(descriptor, silence):
            yield PAUSE
            since_pause = 0
            _is_readable(descriptor, None)
        data = os.read(descriptor, READ_BYTES)
        since_pause += len(data)
        text = io.StringIO(unfinished + decoder.decode(data, final=not data), newline="\n")
        unfinished = ""
        while line := text.readline(longest):
            if line[-1] == "\n" or len(line) == longest or not data:
                yield line
            else:
                unfinished = line
        if not data:
            return


def _is_readable(descriptor: int, timeout: float | None) -> bool:
    return bool(select.select([descriptor], [], [], timeout)[0])
