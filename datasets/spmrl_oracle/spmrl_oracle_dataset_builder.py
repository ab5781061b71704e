"""Where `tfds build spmrl_oracle` finds the builder. TFDS wants a class that this file defines."""

from tfcharparse.data import builder


class Builder(builder.SpmrlOracle):
    """SPMRL 2014, or any CoNLL files, with oracle actions."""
