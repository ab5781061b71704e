"""From raw text to words, and from words to lemmas, in graph ops."""
