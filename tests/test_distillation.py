import gzip
import re

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_datasets as tfds

import tfcharparse
from tests.helpers import NO_TEXT, SMALL_BILSTM, as_example, cli, new_scorer, settings, text_of
from tfcharparse import InputError, evaluate, write_conll
from tfcharparse.models.presets import PRESETS
from tfcharparse.models.scorers.joint import steps_for
from tfcharparse.models.words import ContextEncoder
from tfcharparse.storage.folder import load_model
from tfcharparse.training import Options, fit, mix, outlook, teach
from tfcharparse.training.sentences import sentences_of, worthwhile
from tfcharparse.training.silver import Silver
from tfcharparse.training.workspace import Workspace


def options_for(text, **more):
    return Options(train="unused", output="unused", unlabelled=text, **more)


@pytest.fixture(scope="module")
def teacher(bilstm_model):
    return load_model(bilstm_model)


@pytest.fixture(scope="module")
def silver(teacher, toy, tmp_path_factory):
    labelled = Silver(tmp_path_factory.mktemp("silver"), "swap_lazy")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(teach, "WORDS_PER_PART", 100)
        teach.teach(teacher, ContextEncoder(teacher.scorer.settings), [], options_for(toy / "text.txt"), labelled)
    return labelled


def test_one_command_trains_a_teacher_and_a_student_and_resumes_in_each_stage(
    backbone, toy, toy_files, gold, tmp_path, monkeypatch, capfd
):
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts/a.gz").write_bytes(gzip.compress((toy / "text.txt").read_bytes()))
    small = {**SMALL_BILSTM, "steps": 140, "check_every": 70}
    for_teacher = {**small, "members": 1, "learning_rate": 0.01, "dropout": 0.1, "variants": 0}
    arguments = ["train", *toy_files, "--unlabelled", tmp_path / "texts", "--output", tmp_path / "model", "--resume"]
    arguments += settings(**small, **NO_TEXT, transformer=backbone, learning_rate=0.01)
    arguments += settings(**{f"teacher.{name}": value for name, value in for_teacher.items()})
    saved = []

    def then_stop(save):
        def save_then_stop(self, name, *rest):
            save(self, name, *rest)
            saved.append(name)
            if name in ("teacher", 1, "model") and saved.count(name) == 1:
                raise KeyboardInterrupt

        return save_then_stop

    monkeypatch.setattr(teach, "WORDS_PER_PART", 600)
    monkeypatch.setattr(Workspace, "save", then_stop(Workspace.save))
    monkeypatch.setattr(Silver, "write", then_stop(Silver.write))
    assert [cli(*arguments) for _ in range(4)] == [130, 130, 130, 0]
    assert saved == ["teacher", "teacher", *range(len(saved) - 4), "model", "model"]  # nothing was done twice
    assert "minutes: 1 to train a teacher, 1 to label the text, 1 to train the student" in capfd.readouterr().err
    parser = tfcharparse.load(tmp_path / "model")
    assert evaluate(gold, parser.parse([s.forms for s in gold])).las > 90
    assert parser.info["settings"]["representations"] == ["char_cnn", "lookup", "subwords"]
    assert [(s["source"], s["name"]) for s in parser.info["trained_on"]][1] == ("model-labelled", "a.gz")
    assert {path.name for path in (tmp_path / "model").iterdir()} == {"logs", "model.json", "run.json", "saved_model"}


def test_a_student_with_subwords_learns_running_text_from_a_given_teacher(bilstm_model, backbone, toy, gold, tmp_path):
    write_conll(gold[:2], tmp_path / "two.conllu")
    (tmp_path / "text").write_text((toy / "text.txt").read_text("utf-8").replace(" .\n", ". "), encoding="utf-8")
    files = ["--train", tmp_path / "two.conllu", "--dev", toy / "dev.conllu", "--output", tmp_path / "model"]
    files += ["--teacher", bilstm_model, "--unlabelled", tmp_path / "text", "--input", "text", "--preset", "fast"]
    options = settings(**SMALL_BILSTM, **NO_TEXT, steps=140, check_every=140, subword_source=backbone)
    assert cli("train", *files, *options, "--subwords") == 0
    assert evaluate(gold, tfcharparse.load(tmp_path / "model").parse([s.forms for s in gold])).las > 90
    assert b"Sentencepiece" not in (tmp_path / "model/saved_model/saved_model.pb").read_bytes()
    [vectors] = load_model(tmp_path / "model").scorer.words.chains["subwords"]
    assert vectors(tf.constant(["ebok"])).numpy().any()  # fine-tuning gets them back with no download


def test_stored_trees_and_beliefs_are_the_teachers(silver, teacher, text_parser, gold):
    """The student here numbers its labels and tags in another order, and lacks some."""
    known = new_scorer(PRESETS["fast"].updated(SMALL_BILSTM), [as_example(s) for s in gold]).known
    assert known.labels != teacher.scorer.known.labels
    examples = silver.examples(0, known)
    for example, parsed in zip(examples, text_parser.parse([e.words for e in examples]), strict=True):
        assert (example.heads, example.labels) == (parsed.heads, [word.label for word in parsed])
        distances, labels, tags = example.beliefs.choices[:, :, 0].T
        assert [word + step if step else 0 for word, step in enumerate(distances, 1)] == example.heads
        assert ([known.labels[i] for i in labels], [known.tags[i] for i in tags]) == (example.labels, example.tags)
        np.testing.assert_allclose(example.beliefs.chances.sum(2), 1, atol=0.02)
        assert (example.beliefs.chances[:, 1, 1:] > 0).any()


def test_a_student_reads_every_part_and_resumes_on_the_same_batch(silver, teacher, gold, monkeypatch):
    scorer, read, examples = teacher.scorer, [], silver.examples
    monkeypatch.setattr(silver, "examples", lambda part, known: read.append(part) or examples(part, known))
    config, context = scorer.settings, ContextEncoder(scorer.settings)
    lessons = mix.from_teacher(scorer, [as_example(s) for s in gold], silver, config, context, 1)
    batches = [batch for batch, _ in zip(fit._prefetched(lessons.batches(0)), range(30), strict=False)]
    assert silver.parts > 2 * mix.PARTS_PER_ROUND
    assert sorted(read[: silver.parts]) == list(range(silver.parts))
    for step in (4, 5, 11):
        np.testing.assert_equal(next(lessons.batches(step)), batches[step])


@pytest.mark.parametrize("recombination", [0, 0.4])
def test_a_students_recombined_trees_grow_with_the_text_and_not_with_the_treebank(
    recombination, silver, teacher, gold, monkeypatch
):
    scorer, treebank, shown = teacher.scorer, [as_example(s) for s in gold * 20], []
    monkeypatch.setattr(type(scorer), "batches", lambda self, examples, *_: shown.extend(examples) or iter([{}]))
    monkeypatch.setattr(mix, "PARTS_PER_ROUND", silver.parts)  # so that a round is an epoch
    config = scorer.settings.updated({"recombination": recombination, "variants": 0})
    next(mix.from_teacher(scorer, treebank, silver, config, ContextEncoder(config), 1).batches(0))
    originals = {id(example) for example in treebank}
    recombined = [example for example in shown if not example.beliefs and id(example) not in originals]
    assert len(shown) - len(recombined) == len(treebank) + silver.size["sentences"]
    assert sum(map(len, recombined)) / silver.size["words"] == pytest.approx(0.2 if recombination else 0, rel=0.25)


@pytest.mark.slow
def test_beliefs_weigh_the_loss(silver, teacher):
    """Half a belief in each of two heads costs the mean of what believing in either does."""
    [example, *_] = silver.examples(0, teacher.scorer.known)
    no_noise = {"dropout": 0, "weight_dropout": 0, "word_dropout": 0, "char_dropout": 0}
    scorer = new_scorer(teacher.scorer.settings.updated(no_noise), [example])
    example.beliefs.choices[:, 1:] = [0, 1, 0, 0]

    def loss(chances):
        example.beliefs.chances[:] = chances
        batch = {name: tf.constant(array) for name, array in next(scorer.batches([example], 0, 0)).items()}
        vectors = tf.gather(scorer._word_table(batch["words"]), batch["tokens"])
        return float(scorer._loss([vectors], scorer.tag_embedding(batch["tag_candidates"]), batch))

    first, second = loss([1, 0, 0, 0]), loss([0.2, 0.8, 0, 0])
    assert abs(first - second) > 0.01
    assert loss([0.6, 0.4, 0, 0]) == pytest.approx((first + second) / 2, abs=1e-4)


def test_repeats_markup_and_the_treebanks_sentences_are_dropped(gold):
    kept = ["Egy jó mondat .", "A 3 < 4 igaz állítás .", "한국어 문장 .", "यह एक वाक्य है ।"]
    dropped = ["egy jo\u0301 mondat !", "thumb | kép", "{ { sablon } }", "= = Cím = =", "12 , 5 % 3", "szó " * 151]
    lines = [*kept[:2], *dropped, " ".join(gold[0].forms).upper(), *kept[2:]]
    found = worthwhile(map(str.split, lines), [as_example(gold[0])], np.inf)
    assert [" ".join(words) for words in found] == kept
    assert len(list(worthwhile(map(str.split, kept), [], 5))) == 2


def test_running_text_is_split_by_the_teacher_without_its_html(teacher, gold, tmp_path):
    text = text_of(gold).replace(" az ", '\r\n<b class="x">az</b> ').replace("á", "&aacute;")
    (tmp_path / "text").write_text(f"\ufeff<p>{text}</p>", encoding="utf-8")
    found = list(sentences_of(options_for(tmp_path / "text", input="text").texts, teacher))
    assert sum(sentence.forms in found for sentence in gold) > 0.9 * len(gold)


def test_wikipedia_is_read_through_tfds(teacher, gold, tmp_path):
    """A small dataset under Wikipedia's name stands in for the real one."""
    articles = {"title": ["a", "b"], "text": [f"thumb|kép\n{text_of(gold[:5])}", text_of(gold[5:10])]}
    tfds.dataset_builders.store_as_tfds_dataset(
        "wikipedia",
        "1.0.0",
        tfds.features.FeaturesDict({"title": tfds.features.Text(), "text": tfds.features.Text()}),
        {"train": tf.data.Dataset.from_tensor_slices(articles)},
        config="20230601.hu",
        data_dir=tmp_path,
    )
    for name in ("tfds://wikipedia/hu", "tfds://wikipedia/20230601.hu"):
        options = options_for(name, data_dir=tmp_path)
        found = list(worthwhile(sentences_of(options.texts, teacher), [], options.most_words))
        assert sorted(found) == sorted(sentence.forms for sentence in gold[:10])
        assert (options.own_teacher().tokenizer, options.most_words) == (True, 1_000_000)
    with pytest.raises(InputError, match=r"tfds://wikipedia/elvish: .*not found"):
        options_for("tfds://wikipedia/elvish", data_dir=tmp_path).texts[0].fingerprint()


def test_a_folder_stands_for_its_visible_files(tmp_path):
    for name in ("b.txt", "sub/a.txt", ".git/config", ".DS_Store"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    assert list(options_for([tmp_path, tmp_path / "b.txt"]).unlabelled_lines()) == ["b.txt\n", "sub/a.txt\n", "b.txt\n"]


def test_which_runs_train_a_teacher_and_whose_settings_are_whose():
    for more in ({"no_teacher": True}, {"teacher": "."}, {"preset": "accurate"}, {"preset": "yu2017-w2v"}):
        assert options_for("text", **more).own_teacher() is None
    options = options_for("text", settings={"transformer": "mine", "teacher.members": 2, "tag_dim": 8})
    teacher, student = options.own_teacher().as_dict(), options.config(None).as_dict()
    assert (teacher["transformer"], teacher["members"], teacher["tag_dim"]) == ("mine", 2, 64)
    assert (student["representations"], student["tag_dim"]) == (("char_cnn", "lookup", "subwords"), 8)
    assert (student["subword_source"], student["subword_dim"]) == ("mine", 64)
    for more in ({"teacher": "."}, {"settings": {"representations": "char_cnn,lookup"}}):
        assert options_for("text", **more).config(None).as_dict()["representations"] == ("char_cnn", "lookup")


def test_accurate_is_large_but_a_runs_own_teacher_is_not():
    accurate, options = options_for(None, preset="accurate").config(None), options_for("text")
    assert accurate.as_dict()["transformer"] == "hf://FacebookAI/xlm-roberta-large"
    sources = options.own_teacher().as_dict()["transformer"], options.config(None).as_dict()["subword_source"]
    assert sources == ("hf://FacebookAI/xlm-roberta-base",) * 2


def test_a_teacher_may_go_without_a_transformer():
    teacher = options_for("text", settings={"teacher.representations": "char_cnn,lookup"}).own_teacher()
    assert teacher.as_dict()["representations"] == ("char_cnn", "lookup")


def pretend_product_takes(seconds, monkeypatch):
    """A tenth of a second is a little quicker than the machine on which the paces were measured."""
    monkeypatch.setattr(outlook.timeit, "repeat", lambda *_, **__: [seconds])


def test_a_slow_machine_announces_more_time_and_a_quick_one_no_less(toy, monkeypatch):
    options, totals = options_for(toy / "text.txt"), []
    monkeypatch.setattr(outlook.logger, "info", lambda _, total, parts: totals.append(total))
    for seconds in (0.01, 0.1, 0.46):
        pretend_product_takes(seconds, monkeypatch)
        outlook.announce_distillation(options, options.own_teacher(), options.config(None), 10_000_000)
    quick, usual, slow = totals
    assert quick == usual
    assert slow == pytest.approx(4 * usual, rel=0.02)


def test_a_large_teacher_announces_its_download_and_its_slower_labelling(toy, monkeypatch):
    said = []
    monkeypatch.setattr(outlook.logger, "info", lambda message, *values: said.append(message % values))
    monkeypatch.setattr(outlook, "LABELLING_PACE", 0.01)  # so that rounding to minutes does not matter
    pretend_product_takes(0.1, monkeypatch)
    for more in ({}, {"teacher": "."}):
        options = options_for(toy / "text.txt", **more)
        teacher = options.own_teacher() or PRESETS["accurate"]
        outlook.announce_distillation(options, teacher, options.config(None), 1000)
    own, given = (int(re.search(r"(\d+) to label", line)[1]) for line in said)
    assert given == pytest.approx(3 * own, rel=0.01)
    assert ["train a teacher" in line for line in said] == [True, False]
    outlook.announce_downloads(options, [teacher])
    assert "xlm-roberta-large (2.2 GB)" in said[-1]


def test_fine_tuning_announces_no_download_for_subwords_that_it_has(monkeypatch):
    said, config = [], options_for("text").config(None)
    monkeypatch.setattr(outlook.logger, "info", lambda *message: said.append(message))
    outlook.announce_downloads(options_for(None, init_from="."), [config])
    assert not said
    outlook.announce_downloads(options_for(None), [config])
    assert len(said) == 1


@pytest.mark.parametrize("recombination", [0, 0.4])
def test_the_announced_time_is_that_of_the_steps_that_a_student_takes(
    recombination, silver, teacher, gold, toy, monkeypatch
):
    treebank, options, said = [as_example(s) for s in gold[:3]], options_for(toy / "text.txt"), []
    config = teacher.scorer.settings.updated({"recombination": recombination, "steps": 0})
    lessons = mix.from_teacher(teacher.scorer, treebank, silver, config, ContextEncoder(config), 1)
    # So that it guesses the text's size, roots included, and a step takes a minute.
    size = sum(len(line.strip().encode()) for line in options.unlabelled_lines())
    monkeypatch.setattr(outlook, "BYTES_PER_WORD", size / sum(silver.size.values()))
    monkeypatch.setattr(outlook, "STUDENT_PACE", config.batch_words / 60)
    pretend_product_takes(0.1, monkeypatch)
    monkeypatch.setattr(outlook.logger, "info", lambda *message: said.append(message[-1]))
    outlook.announce_distillation(options, PRESETS["accurate"], config, sum(map(len, treebank)))
    minutes = int(re.search(r"(\d+) to train the student", said[0])[1])
    assert minutes == pytest.approx(steps_for(lessons.epoch_steps, config), rel=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(("text", "message"), [(b"az eb\n\xff\n", "text:2: not valid utf-8"), (b"\n", "no sentences")])
def test_bad_text_is_refused_before_anything_is_trained(text, message, toy_files, tmp_path, capfd):
    (tmp_path / "text").write_bytes(text)
    assert cli("train", *toy_files, "--unlabelled", tmp_path / "text", "--output", tmp_path / "model") == 1
    error = capfd.readouterr().err
    assert "will download hf://FacebookAI/xlm-roberta-base (1.1 GB)" in error
    assert message in error
    assert not (tmp_path / "model").exists()
