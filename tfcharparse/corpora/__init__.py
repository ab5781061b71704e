"""Parsing with Apache Beam."""

from tfcharparse.corpora.transform import ParseDocuments

__all__ = ["ParseDocuments"]
