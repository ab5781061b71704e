"""A toy language, random trees, and ways to run the product."""

import json
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np

from tfcharparse import Sentence, Word, write_conll
from tfcharparse.cli import main
from tfcharparse.data.example import Example
from tfcharparse.transitions.oracles import oracle_actions
from tfcharparse.treebank.trees import tree_fault

ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "tests/data/sample.conllu"
BIN = Path(sys.executable).parent
CASES = {"nsubj": ("ok", "Nom"), "obj": ("át", "Acc"), "obl:loc": ("ben", "Ine")}
SMALL_BILSTM = {"lstm_units": 16, "token_dim": 32, "kernel_channels": 16, "batch_words": 192}
SMALL_BILSTM |= {"recombination": 0.1, "consistency": 0}
NO_TEXT = {"tokenizer": False, "lemmatizer": False}
SECRETS = ["anna.kiss@example.org", "4111111111111111", "Zsuzsikával", "titkosjelszavam"]  # each occurs once
SMALL_FEEDFORWARD = {"token_dim": 16, "hidden_dims": "32,16", "word_dim": 8, "kernel_channels": 8, "char_lstm_units": 8}
SMALL_STACK_LSTM = {"token_dim": 24, "lstm_units": 24, "hidden_dim": 24, "char_dim": 8, "char_lstm_units": 8}


def toy_sentence(random):
    """Free word order and random stems: only the suffixes show a word's role. "ámd" is a multiword token."""

    def word(suffix):
        return "".join(random.choices("bdfghjlmprsvzeiuö", k=random.randint(2, 5))) + suffix

    phrases = [[(word("ik"), "VERB", "_", None, "root")]]
    for label in random.sample(list(CASES), random.randint(1, 3)):
        suffix, case = CASES[label]
        noun = (word(suffix), "NOUN", f"Case={case}", "verb", label)
        phrases.append([("az", "DET", "_", "next", "det"), noun] if random.random() < 0.5 else [noun])
    if random.random() < 0.2:
        phrases.append([("ám", "ADV", "_", "verb", "advmod"), ("de", "CCONJ", "_", "verb", "cc")])
    random.shuffle(phrases)
    rows = [row for phrase in phrases for row in phrase] + [(".", "PUNCT", "_", "verb", "punct")]
    verb = 1 + [row[1] for row in rows].index("VERB")
    words, multiword = [], []
    for i, (form, upos, feats, head, label) in enumerate(rows, 1):
        lemma = form.removesuffix(CASES[label][0]) if label in CASES else form[:-2] + "ni" if upos == "VERB" else form
        misc = "SpaceAfter=No" if i == len(rows) - 1 else "_"
        if form == "de":
            multiword, misc = [(i - 2, f"{i - 1}-{i}\támd" + "\t_" * 7 + f"\t{misc}")], "_"
        head = {None: 0, "verb": verb, "next": i + 1}[head]
        words.append(Word(i, form, lemma, upos, "_", feats, head, label, "_", misc))
    return Sentence(words, multiword)


def new_scorer(config, examples):
    from tfcharparse.models.scorer import create_scorer
    from tfcharparse.models.vocabularies import Vocabularies
    from tfcharparse.models.words import with_words

    known = Vocabularies(config.normalization, config.folding, config.fold_case).with_annotation(examples)
    return create_scorer(config, with_words(known, examples, config))


def as_example(sentence, oracle="swap_lazy"):
    columns = (
        [getattr(word, name) for word in sentence] for name in ("form", "upos", "xpos", "feats", "head", "label")
    )
    return Example(*columns, oracle_actions(oracle, sentence.heads, sentence.labels))


def text_of(sentences):
    return "".join(token.form + " " * token.space_after for sentence in sentences for token in sentence.tokens())


def tree_sentence(heads):
    labels = ["dep" if head else "root" for head in heads]
    return Sentence([Word(i, f"w{i}", upos="X", head=h, label=labels[i - 1]) for i, h in enumerate(heads, 1)])


def all_trees(length):
    """Those with several roots too."""
    return [heads for heads in product(range(length + 1), repeat=length) if tree_fault(heads) is None]


def random_tree(random, length):
    order = random.sample(range(1, length + 1), length)
    heads = {word: random.choice(order[:i]) if i else 0 for i, word in enumerate(order)}
    return [heads[word] for word in range(1, length + 1)]


def random_word(random):
    alphabets = ["abcáő", "e\u0301\u0323\u0316", " \t\n\u00a0\x00", "한글中文", "😀\u200d\U0010ffff", "<>_#|", "שָׁלוֹם"]
    if random.random() < 0.1:
        return random.choice(["<PAD>", "<UNK>", "<ROOT>", "_", "x" * 200])
    return "".join(random.choices(random.choice(alphabets), k=random.randint(1, 8)))


def assert_tree(sentence):
    assert tree_fault(sentence.heads) is None
    assert sentence.heads.count(0) == 1
    assert [label == "root" for label in sentence.labels] == [head == 0 for head in sentence.heads]


def trees(sentences):
    return [[(w.head, w.label, w.upos, w.feats) for w in sentence] for sentence in sentences]


def settings(**values):
    return [part for key, value in values.items() for part in ("--set", f"{key}={value}")]


def cli(*arguments):
    """In this process, which spares the start of TensorFlow."""
    return main([str(argument) for argument in arguments])


def requests_for(saved, sentences):
    """An input for each signature of an export."""
    columns = {
        "words": [" ".join(s.forms) for s in sentences],
        "tags": [" ".join(w.upos for w in s) for s in sentences],
        "text": [text_of([s, s]) for s in sentences],
        "request": [""] * len(sentences),
        "newlines": ["auto"] * len(sentences),
        "abbreviations": [s[-2].form for s in sentences],
        **{name: [" ".join(getattr(w, name) for w in s) for s in sentences] for name in ("upos", "xpos", "feats")},
    }
    public = {name: signature for name, signature in saved.signatures.items() if not name.startswith("__")}
    return {name: {key: [row.encode() for row in columns[key]] for key in s.inputs} for name, s in public.items()}


def assert_cpp_loader_agrees(export, sentences, **options):
    from tfcharparse.inference.runtime import SavedModel

    saved = SavedModel(export)
    for name, lines in requests_for(saved, sentences).items():
        if name in ("serving_default", "parse_text"):
            signature = saved.signatures[name]
            feeds = {signature.inputs[key].name: [row.decode() for row in rows] for key, rows in lines.items()}
            fetches = {key: tensor.name for key, tensor in signature.outputs.items() if key != "confidence"}
            job = json.dumps({"export": str(export), "feeds": feeds, "fetches": fetches})
            done = command("python", ROOT / "tests/cpp_loader.py", input=job, **options)
            assert done.returncode == 0, done.stderr
            expected = saved.predict(lines, name)
            for key, values in json.loads(done.stdout).items():
                assert [v.encode() if isinstance(v, str) else v for v in values] == np.ravel(expected[key]).tolist()


def command(*arguments, **options):
    return subprocess.run([BIN / arguments[0], *map(str, arguments[1:])], capture_output=True, text=True, **options)


def assert_valid(sentences, path):
    write_conll(sentences, path, confidence=True)
    done = command("udvalidate", "--lang", "ud", "--level", "2", path)
    assert done.returncode == 0, done.stderr


def install(wheels, site):
    options = ["--quiet", "--no-cache", "--no-index", "--no-deps", "--python", BIN / "python", "--target", site]
    subprocess.run([BIN / "uv", "pip", "install", *options, *wheels], check=True)
