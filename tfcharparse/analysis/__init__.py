"""The papers' analyses, for any model. Each returns a `Report`."""
