"""The wheels in models/, installed away from the checkout."""

import shutil
from dataclasses import replace

import pytest

import tfcharparse
from benchmarks import tf_serving
from tests.helpers import ROOT, as_example, assert_valid, install, trees
from tfcharparse.files import digest
from tfcharparse.storage.folder import load_model
from tfcharparse.storage.manifest import find_export
from tfcharparse.storage.names import locate
from tfcharparse.training.dev import DevSet

pytestmark = pytest.mark.slow
WHEELS = sorted((ROOT / "models").glob("*.whl"))
# A sentence in each language, with each word's head and label.
PARSES = {
    "en": (
        "The children didn’t find their red ball.",
        "2/det 5/nsubj 5/aux 5/advmod 0/root 8/nmod:poss 8/amod 5/obj 5/punct",
    ),
    "eu": ("Neska txikiak liburu bat irakurri du.", "5/nsubj 1/amod 5/dobj 3/nummod 0/root 5/aux 5/punct"),
    "fr": ("L’enfant parle au voisin.", "2/det 3/nsubj 0/root 6/case 6/det 3/obl:arg 3/punct"),
    "hu": (
        "A kíváncsi kutyák megugatták a fekete macskát.",
        "3/det 3/amod:att 4/nsubj 0/root 7/det 7/amod:att 4/obj 4/punct",
    ),
    "ko": ("작은 아이가 학교에서 책을 읽었다.", "2/amod 5/nsubj 5/advmod 5/obj 0/root 5/punct"),
    "sv": ("Den lilla flickan läser en bok.", "3/det 3/amod 4/nsubj 0/root 6/det 4/obj 4/punct"),
    "tr": ("Küçük çocuk bahçede kırmızı topu buldu.", "2/amod 6/nsubj 6/obl 5/amod 6/obj 0/root 6/punct"),
}


@pytest.fixture(scope="module")
def parsed(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    install(WHEELS, site)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        patch.chdir(site)
        yield {language: tfcharparse.load(language).parse_text(text) for language, (text, _) in PARSES.items()}


def test_each_wheel_is_small_and_has_its_checksum_and_its_sentence():
    sums = "".join(f"{digest(wheel)}  {wheel.name}\n" for wheel in WHEELS)
    assert (ROOT / "models/SHA256SUMS").read_text() == sums
    assert max(wheel.stat().st_size for wheel in WHEELS) <= 7_000_000
    assert [wheel.name.split("_")[2] for wheel in WHEELS] == sorted(PARSES)


@pytest.mark.parametrize("language", PARSES)
def test_a_sentence_is_parsed_right_and_is_valid_ud(language, parsed, tmp_path):
    [sentence] = parsed[language]
    assert " ".join(f"{word.head}/{word.label}" for word in sentence) == PARSES[language][1]
    # The Basque treebank has the labels of UD's version 1, which the validator no longer knows.
    words = [word._replace(label="obj") if (language, word.label) == ("eu", "dobj") else word for word in sentence]
    assert_valid([replace(sentence, words=words)], tmp_path / "parsed.conllu")


def test_a_ready_model_of_an_earlier_format_gives_up_its_weights(parsed):
    """Fine-tuning starts from these."""
    dev = DevSet(load_model(locate("en")).scorer, [as_example(sentence) for sentence in parsed["en"]])
    assert trees(dev.parse_with_features()[0]) == trees(parsed["en"])


@pytest.mark.skipif(not shutil.which(tf_serving.BINARY), reason="tensorflow_model_server is not on the PATH")
def test_tf_serving_gives_the_same_trees(parsed, tmp_path):
    for language in PARSES:  # without an export's warm-up requests, which take ten seconds a model
        shutil.copytree(find_export(language), tmp_path / "served" / language / "1")
    with tf_serving.running({language: tmp_path / "served" / language for language in PARSES}) as server:
        for language, (text, _) in PARSES.items():
            # The first request prepares the graph instead, which on a busy machine outlasts the usual deadline.
            with tfcharparse.connect(server.address, model=language, timeout=600) as parser:
                assert trees(parser.parse_text(text)) == trees(parsed[language])
