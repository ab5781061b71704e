"""One module a scorer, named as in `Config.scorer`. Each defines a subclass of `Scorer` called `Model`."""
