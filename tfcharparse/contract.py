"""The names and sizes that a model's signatures and their clients agree on."""

TEXT_SIGNATURES = {False: "parse_text", True: "parse_text_lines"}  # by whether each line is a sentence
BATCH_WORDS = 2000  # parsed at once; more is no faster, and takes more memory
