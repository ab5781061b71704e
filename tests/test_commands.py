"""What all commands share: output files, signals and messages. And the commands that need no TensorFlow."""

import json
import logging
import os
import signal
import subprocess
import threading
import time
from importlib.metadata import version

import pytest

import tfcharparse
from tests.helpers import BIN, SAMPLE, cli
from tfcharparse import InputError, Parser, read_conll, write_conll
from tfcharparse.cli import view
from tfcharparse.files import scan_text, staged
from tfcharparse.pipes import PAUSE
from tfcharparse.storage.manifest import EXPORT_MANIFEST, dump_manifest

CLEAN = SAMPLE.read_bytes()


@pytest.mark.parametrize("mode", ["ab", "r+b"])
def test_a_descriptor_is_written_from_where_it_stands(tmp_path, mode):
    (tmp_path / "all").touch()
    with open(tmp_path / "all", mode, buffering=0) as file:
        (tmp_path / "link").symlink_to(f"/dev/fd/{file.fileno()}")
        file.write(b"before\n")
        for name in (f"/dev/fd/{file.fileno()}", tmp_path / "link"):
            write_conll(read_conll(SAMPLE), name)
        file.write(b"after\n")
        with pytest.raises(InputError, match="a stream or a device"), staged(tmp_path / "link"):
            pass
    assert (tmp_path / "all").read_bytes() == b"before\n" + 2 * CLEAN + b"after\n"


def test_dev_stdout_keeps_what_was_there(capfdbinary):
    os.write(1, b"before\n")  # pytest has a file behind it
    write_conll(read_conll(SAMPLE), "/dev/stdout")
    assert capfdbinary.readouterr().out == b"before\n" + CLEAN


def test_a_read_only_file_is_not_replaced(tmp_path, capfd):
    (file := tmp_path / "out.txt").write_text("mine")
    file.chmod(0o444)
    assert cli("view", SAMPLE, "-o", file) == 1
    assert capfd.readouterr().err == f"tfcharparse: {file}: the file is read-only\n"
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_nothing_behind(tmp_path, number):
    with subprocess.Popen(
        [BIN / "tfcharparse", "view", "-o", tmp_path / "out.txt"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # the tests may run under nohup
    ) as process:
        while not any(tmp_path.glob(".partial-*/*")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(number)
        assert (process.wait(), process.stderr.read()) == (128 + number, b"")
    assert list(tmp_path.iterdir()) == []


def test_escape_codes_reach_the_terminal_spelled_out(tmp_path, capfd, monkeypatch):
    (file := tmp_path / "\x1b[1m").write_text("# sent_id = \x1b[2J\x9b\n1\ta\t_\t_\t_\t_\t1\tdep\t_\t_\n", "utf-8")
    assert (cli("view", file), cli("view", f"{file}.missing")) == (1, 1)
    with pytest.raises(SystemExit):
        cli("view", file, file)
    monkeypatch.setattr(view, "run", lambda options: logging.getLogger(view.__name__).warning("%s", options.file))
    assert cli("view", file) == 0
    messages = capfd.readouterr().err
    assert (messages.count("\\x1b[1m"), messages.count("\\x1b[2J\\x9b")) == (4, 1)
    assert not {"\x1b", "\x9b"} & set(messages)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_pipe_gives_a_files_lines_wherever_it_pauses(encoding):
    data, (source, sink), lines = "é😀\r\nb\r\u2028c\n\nd".encode(encoding), os.pipe(), []
    bytes_left = (data[i : i + 1] for i in range(len(data)))
    for _, line in scan_text(f"/dev/fd/{source}", encoding, pauses=True):
        if line is not PAUSE:
            lines.append(line)
        elif byte := next(bytes_left, None):
            os.write(sink, byte)
        else:
            os.close(sink)
    os.close(source)
    assert lines == ["é😀\n", "b\n", "\u2028c\n", "\n", "d"]


def test_commands_run_in_any_thread():
    statuses = []
    thread = threading.Thread(target=lambda: statuses.append(cli("view", SAMPLE)))
    thread.start()
    thread.join()
    assert statuses == [0]


def test_version(capfd):
    with pytest.raises(SystemExit, match="0"):
        cli("--version")
    assert capfd.readouterr().out.split() == ["tfcharparse", tfcharparse.__version__]
    assert tfcharparse.__version__ == version("tfcharparse")


def test_info_shows_what_a_model_records_or_that_it_does_not(tmp_path, capfd):
    recorded = {
        "version": "0.2.0",
        "trained_on": [{"source": "treebank", "name": "a\x1b.conllu", "sentences": 910, "words": 20_166}],
        "settings": {"steps": 300},
        "dev_scores": {"las": 79.514},
        "labels": ["nsubj", "root"],
        "licence": "CC BY 4.0",
    }

    def shown(content, *options):
        (tmp_path / EXPORT_MANIFEST).parent.mkdir(exist_ok=True)
        (tmp_path / EXPORT_MANIFEST).write_text(dump_manifest(content), encoding="utf-8")
        assert cli("info", tmp_path, *options) == 0
        return capfd.readouterr().out

    content = {"info": recorded, "reads_text": True, "tag_column": None}
    assert shown(content).splitlines()[:6] == [
        "trained on  a\\x1b.conllu (treebank, 910 sentences, 20,166 words)",
        "licence     CC BY 4.0",
        "input       text or words",
        "dev scores  las 79.51",
        "labels      nsubj root",
        "made by     tfcharparse 0.2.0",
    ]
    backend = type("Backend", (), {"manifest": json.loads(dump_manifest(content))})
    assert json.loads(shown(content, "--json")) == Parser(backend).info
    assert recorded.items() < Parser(backend).info.items()
    assert shown({"tag_column": "upos"}).count("not recorded") == 6
