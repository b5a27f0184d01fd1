import json
import shutil
import signal
from contextlib import chdir
from pathlib import Path

import doomed
import pytest
import tiny

from speechfuse.cli import main

STEPS, INTERVAL = 12, 3  # four steps in stage 3, and eight in stage 4


def train(folder, expdir, **death):
    arguments = ["--asr_config=conf.yaml", "--asr_tag=t", f"--expdir={expdir}"]
    process = doomed.CONTEXT.Process(target=doomed.train, args=(folder, arguments), kwargs=death)
    process.start()
    process.join()
    return process.exitcode


def outcome(expdir):
    files = [*expdir.glob("t/model/**/*.safetensors"), expdir / "t/model/history.json"]
    return {path.name: path.read_bytes() for path in files if "frozen" not in path.parts}


@pytest.fixture(scope="module")
def recipe(models, tmp_path_factory):
    tiny.write_recipe(folder := tmp_path_factory.mktemp("recipe"), models)
    with chdir(folder):
        assert main(["extract", "--asr_config=conf.yaml"]) == 0
    assert train(folder, "unbroken") == 0
    assert len((folder / "steps").read_text()) == STEPS and len(outcome(folder / "unbroken")) == 3
    return folder


@pytest.mark.parametrize(
    "death", [*({"step": n + 1} for n in range(STEPS)), {"checkpoint": 1}, {"checkpoint": 4}], ids=str
)
def test_a_killed_run_resumes_to_the_same_bytes_and_repeats_one_interval_at_most(recipe, tmp_path, death):
    (recipe / "steps").unlink()
    assert train(recipe, tmp_path, **death) == -signal.SIGKILL
    assert train(recipe, tmp_path) == 0
    assert outcome(tmp_path) == outcome(recipe / "unbroken")
    assert len((recipe / "steps").read_text()) <= STEPS + INTERVAL
    assert not [*tmp_path.rglob("*.partial"), *tmp_path.rglob("*.pt")]


def test_a_checkpoint_of_release_0_3_resumes_to_that_releases_losses(tmp_path, monkeypatch, caplog):
    stored = Path(__file__).parent / "stored"
    tiny.write_recipe(tmp_path, stored.parents[1] / "model/stored/frozen")
    shutil.copytree(stored, tmp_path / "exp")
    monkeypatch.chdir(tmp_path)
    options = ["--asr_config=conf.yaml", "--set=lora.dropout=0", "--set=train.projector_epochs=0"]
    assert tiny.run_stages(["extract", "train"], *options) == 0 and "resuming after step 5" in caplog.text
    (history,) = tmp_path.glob("exp/*/model/history.json")
    expected = json.loads((stored / "expected.json").read_text())
    assert json.loads(history.read_text()) == [pytest.approx(row, abs=1e-3) for row in expected]
