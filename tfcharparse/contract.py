"""The names and sizes that a model's signatures and their clients agree on."""

WORDS_SIGNATURE = "serving_default"
TEXT_SIGNATURES = {False: "parse_text", True: "parse_text_lines"}  # by whether each line is a sentence
OPTIONS_SIGNATURE = "parse_text_with"  # which also takes `newlines` and `abbreviations`
NEWLINES = ("auto", "space", "sentence")  # that signature also knows "line", for a sentence a line
TAGGED_SIGNATURE = "parse_tagged"  # which also takes each of TAG_COLUMNS
TAG_COLUMNS = ("upos", "xpos", "feats")
MAX_ABBREVIATION_BYTES = 100_000

BATCH_WORDS = 2000  # parsed at once; more is no faster, and takes more memory
WINDOW_CHARACTERS = 51_000  # tokenised at once; above a `Parser`'s piece, so the graph cuts none of those

# What one request may hold. These bound its memory; rows past them get a status.
MAX_REQUEST_ROWS = 10_000
MAX_REQUEST_BYTES = 4_000_000
MAX_REQUEST_WORDS = 160_000  # in a request of words
MAX_REPLY_CELLS = 1_000_000  # rows times the longest, in a padded output
MAX_REPLY_BYTES = 60_000_000  # of CoNLL-U
