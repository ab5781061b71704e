"""New environments, away from the checkout."""

import os
import re
import subprocess

import pytest

from tests.helpers import BIN, ROOT, SMALL_FEEDFORWARD, assert_cpp_loader_agrees, settings

pytestmark = pytest.mark.install


def run(*arguments, **options):
    done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
def test_train_parse_export_and_serve(source, toy, tmp_path, monkeypatch):
    requirement = f"git+file://{ROOT}"
    if source != "git":
        run("git", "clone", ROOT, tmp_path / "clone")
        run(BIN / "uv", "build", f"--{source}", "--out-dir", tmp_path / "dist", tmp_path / "clone")
        [requirement] = (tmp_path / "dist").glob("tfcharparse*")
    run(BIN / "uv", "venv", "--python", BIN / "python", tmp_path / "env")
    run(BIN / "uv", "pip", "install", "--python", tmp_path / "env", requirement)
    # uv compiles nothing, and each start would compile TensorFlow again.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    assert list(tmp_path.glob("env/lib/*/site-packages/tfcharparse/py.typed"))

    program, test = tmp_path / "env/bin/tfcharparse", toy / "test.conllu"
    options = ["--preset", "yu2017-cnn", *settings(**SMALL_FEEDFORWARD)] if source != "wheel" else []
    run(program, "train", "--train", test, *options, "--set", "steps=2", "--output", "model", cwd=tmp_path)
    run(program, "export", "model", "base", cwd=tmp_path)
    local = run(program, "parse", "model", test, cwd=tmp_path)
    assert local.count("\t0\troot\t") == 60
    with subprocess.Popen([program, "serve", tmp_path / "base", "--port", "0"], stdout=subprocess.PIPE) as server:
        try:
            assert run(program, "parse", "--server", server.stdout.readline().split()[-1].decode(), test) == local
        finally:
            server.terminate()
    plot = subprocess.run([program, "analyze", "errors", test, test, "--plot", tmp_path / "a.png"], capture_output=True)
    assert b"pip install '.[analysis]'" in plot.stderr


def test_exports_load_on_the_runtime_of_the_pinned_image(model, gold, tmp_path):
    version = re.search(r"FROM tensorflow/serving:(\S+)", (ROOT / "export/Dockerfile").read_text())[1]
    run(
        BIN / "uv",
        "pip",
        "install",
        "--python",
        BIN / "python",
        "--no-deps",
        "--target",
        tmp_path,
        f"tensorflow=={version}",
    )
    assert_cpp_loader_agrees(model / "saved_model", gold, env={**os.environ, "PYTHONPATH": str(tmp_path)})
