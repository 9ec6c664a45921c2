"""Without the model the other triggers work, and the user is told why, once."""

import json
import shutil
import subprocess

import pytest

from tests.support.home import BIN, eventually
from tests.support.resources import MODEL_DIR


def assert_degraded_but_working(home, reason, remedy):
    report = eventually(lambda: (found := home.status())["status"] == "degraded" and found)
    assert reason in report["reasons"][0]["reason"]
    assert remedy in report["reasons"][0]["remedy"]
    with home.client() as api:
        assert api.get("/health").status_code == 503
    session = home.session()
    assert "PYTHON-GUIDANCE" in session.edit("a.py")
    assert "COMMIT-GUIDANCE" in session.bash("git commit -m x")
    replies = [home.hook(session.payload("UserPromptSubmit", prompt="hello")) for _ in range(3)]
    assert remedy in json.loads(replies[0])["systemMessage"]
    assert replies[1:] == ["", ""]


@pytest.mark.parametrize(("fault", "reason"), [("deleted", "missing"), ("truncated", "damaged")])
def test_a_bad_model_file_and_its_repair(home, tmp_path, fault, reason):
    folder = tmp_path / "model"
    (folder / "onnx").mkdir(parents=True)
    shutil.copy(MODEL_DIR / "tokenizer.json", folder)
    weights = folder / "onnx/model.onnx"
    if fault == "truncated":
        with (MODEL_DIR / "onnx/model.onnx").open("rb") as whole:
            weights.write_bytes(whole.read(1_000_000))
    home.env |= {"WAYS_MODEL_DIR": str(folder), "HF_HUB_OFFLINE": "1"}

    pid = home.start(expect=1)["pid"]
    assert_degraded_but_working(home, reason, "waysd models")
    assert (home.state / "daemon.log").read_text().count("matching by meaning is off") == 1
    assert "could not be downloaded" in home.run("ways", "models", expect=1).stderr

    weights.unlink(missing_ok=True)
    weights.symlink_to(MODEL_DIR / "onnx/model.onnx")
    assert home.start()["pid"] == pid
    assert "MIGRATION-GUIDANCE" in home.session().prompt(
        "add a column to the table and backfill it"
    )


def test_onnxruntime_that_does_not_import(home, tmp_path):
    (tmp_path / "onnxruntime.py").write_text("raise ImportError('no wheel fits')")
    environment = home.env | {"PYTHONPATH": str(tmp_path)}
    with subprocess.Popen(
        [BIN / "ways", "serve"], env=environment, stderr=subprocess.PIPE
    ) as daemon:
        try:
            assert_degraded_but_working(home, "no wheel fits", "make setup")
        finally:
            daemon.terminate()
        assert daemon.communicate()[1].count(b"matching by meaning is off") == 1
