"""The Python side of parsing: `Parser`, and the session that runs a SavedModel."""
