"""The papers' parsers on predicted tags."""

import pytest

import tfcharparse
from tests.helpers import SMALL_BILSTM, SMALL_FEEDFORWARD, as_example, cli, settings, text_of, tree_sentence, trees
from tfcharparse.storage.folder import load_model
from tfcharparse.training import jackknife


@pytest.fixture(scope="module")
def carrying(toy, tmp_path_factory):
    output = tmp_path_factory.mktemp("jackknife") / "model"
    tagger = {f"tagger.{key}": value for key, value in {**SMALL_BILSTM, "steps": 60, "check_every": 60}.items()}
    options = settings(**SMALL_FEEDFORWARD, steps=140, check_every=140, average=0.9, **tagger)
    crossing = output.with_name("crossing.conllu")  # which the parser's moves derive otherwise than a tagger's would
    tfcharparse.write_conll([tree_sentence([3, 0, 2, 2])], crossing)
    files = ["--train", toy / "train.conllu", crossing, "--dev", toy / "dev.conllu"]
    assert cli("train", *files, "--preset", "yu2017-word", "--jackknife", 2, *options, "--output", output) == 0
    return output


def test_no_sentence_is_tagged_by_a_tagger_that_saw_it(gold, monkeypatch):
    examples = [as_example(sentence) for sentence in gold[:11]]

    def retagged(held_out, seen):
        assert sorted(map(id, [*held_out, *seen])) == sorted(map(id, examples))
        return held_out

    monkeypatch.setattr(jackknife, "retagged", retagged)
    assert jackknife.jackknifed(examples, 3, lambda name, seen: seen) == examples
    with pytest.raises(tfcharparse.InputError, match="--jackknife 12 needs"):
        jackknife.jackknifed(examples, 12, None)


def test_the_model_parses_bare_words_and_text_and_follows_kept_tags(carrying, gold):
    """It has a word lookup and the toy words are all new, so it has only the tags to go by."""
    parser = tfcharparse.load(carrying)
    assert (parser.tag_column, parser.reads_text) == (None, True)
    parsed = parser.parse([sentence.forms for sentence in gold])
    scores = tfcharparse.evaluate(gold, parsed).as_dict()
    assert min(scores["uas"], scores["upos"], scores["lemmas"]) > 90
    assert tfcharparse.evaluate(gold, parser.parse_text(text_of(gold))).uas > 85

    words = [tfcharparse.Word(1, "hulát", upos="VERB"), tfcharparse.Word(2, "mesik", upos="NOUN")]
    sentence = tfcharparse.Sentence([*words, tfcharparse.Word(3, ".")])
    assert parser.parse([sentence])[0].root.form == "mesik"
    assert parser.parse([sentence], keep=["upos"])[0].root.form == "hulát"


def test_fine_tuning_keeps_the_tagger_and_teaches_it(carrying, gold, tmp_path):
    new = tfcharparse.Sentence([w._replace(upos="ARTICLE") if w.upos == "DET" else w for w in gold[0]])
    tfcharparse.write_conll([new, *gold[1:5]], tmp_path / "new.conllu")
    arguments = ["--init-from", carrying, "--train", tmp_path / "new.conllu", "--set", "steps=2"]
    assert cli("train", *arguments, "--output", tmp_path / "tuned") == 0
    assert "ARTICLE" in {upos for upos, _, _ in load_model(tmp_path / "tuned").tagger.known.tags}
    before, after = (tfcharparse.load(path).parse([["hulát", "mesik", "."]]) for path in (carrying, tmp_path / "tuned"))
    assert trees(after) == trees(before)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--jackknife", "for the presets that read tags"),
        ("--preset ballesteros2015-chars --jackknife", "for the presets that read tags"),
        ("--preset yu2017-cnn --jackknife 1", "from 2 up"),
        ("--preset yu2017-cnn --jackknife --set tagger.size=1", "unknown setting 'size'"),
        ("--preset yu2017-cnn --jackknife --set tagger.transformer=any", "cannot have a transformer"),
        ("--preset yu2017-cnn --set tagger.effort=1", "unknown setting 'tagger.effort'"),
    ],
)
def test_options_that_make_no_sense_are_refused(arguments, message, tmp_path, capsys):
    assert cli("train", "--train", "any", *arguments.split(), "--output", tmp_path / "model") != 0
    assert message in capsys.readouterr().err
