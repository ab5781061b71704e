"""Times a training step of each preset that is named, without the dev checks and the start of a run."""

import argparse
import tempfile
from itertools import islice
from pathlib import Path

from benchmarks.common import print_table, seconds, split_file
from tfcharparse.cli.common import start_tensorflow
from tfcharparse.training import Options

WARM_UP, TIMED = 150, 200  # steps


def milliseconds(preset: str, treebank: Path, scratch: str) -> float:
    from tfcharparse.training.optimizer import OPTIMIZERS, Updater
    from tfcharparse.training.read import read
    from tfcharparse.training.start import initial_pipeline

    options = Options(train=split_file(treebank, "train"), preset=preset, output=scratch, data_dir=scratch)
    config, steps = options.config(None), WARM_UP + TIMED
    examples = read(options, config, None).train
    scorer = initial_pipeline(examples, config, options, None).scorer
    optimizer, l2 = OPTIMIZERS[config.optimizer](config, steps, scorer.epoch_steps(examples))
    updater, batches = Updater(scorer, optimizer, steps, config.average, l2), scorer.batches(examples, options.seed, 0)

    def take(count: int) -> None:
        for batch in islice(batches, count):
            updater(batch)

    take(WARM_UP)
    return 1000 * seconds(take, TIMED) / TIMED


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebank", type=Path, help="a folder with UD's file names")
    parser.add_argument("presets", nargs="+", metavar="PRESET")
    options = parser.parse_args()
    start_tensorflow(with_keras=True)
    with tempfile.TemporaryDirectory() as scratch:
        rows = [[name, f"{milliseconds(name, options.treebank, scratch):.1f}"] for name in options.presets]
    print_table(["preset", "ms a step"], rows)


if __name__ == "__main__":
    main()
