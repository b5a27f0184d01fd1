"""Killing a recipe at random moments, and filling its disk. `--kills 50` runs the long version."""

import errno
import os
import random
import shutil
import signal
from pathlib import Path

import doomed
import pytest
import tiny
import torch

from speechfuse.cli import main
from speechfuse.files import read_json

CONFIG = """extends: conf.yaml
encoders: {wav2vec2: {tune: {rank: 2, epochs: 1, batch_size: 4}}}
prompt: {first_pass: [whisper]}
ctc: {width: 8, epochs: 2}
decode: {combine: true}
run: {shard_seconds: 4, checkpoint_steps: 2}
"""


def run(folder, *death):
    process = doomed.CONTEXT.Process(target=doomed.recipe, args=(folder, *death))
    process.start()
    process.join()
    return process.exitcode


@pytest.fixture(scope="module")
def unbroken(models, tmp_path_factory):
    tiny.write_recipe(folder := tmp_path_factory.mktemp("unbroken"), models)
    (folder / "all.yaml").write_text(CONFIG)
    (folder / "data").rename(folder / "corpus")
    for name in doomed.SETS:
        for line in (folder / "corpus" / name / "text").read_text().splitlines():
            key, text = line.split(None, 1)
            (folder / "corpus" / name / f"{key}.txt").write_text(text)
            shutil.copy(folder / f"corpus/audio/{int(key[1:])}.wav", folder / "corpus" / name / f"{key}.wav")
    assert run(folder) == 0
    return folder


def test_a_recipe_killed_at_any_moment_ends_as_an_unbroken_one(unbroken, tmp_path, kill):
    stage = kill % 6 + 1
    delay = random.Random(kill).random() * read_json(unbroken / "seconds.json")[stage - 1]
    while True:
        shutil.copytree(unbroken, folder := tmp_path / str(delay), ignore=shutil.ignore_patterns("data", "dump", "exp"))
        if (status := run(folder, stage, delay)) != 0:
            break
        delay /= 2  # the stage was quicker this time
    assert status == -signal.SIGALRM and run(folder) == 0
    tiny.assert_same_outcome(folder / "exp/t", unbroken / "exp/t")


def test_a_full_disk_is_named_and_the_last_checkpoint_stands(models, tmp_path, monkeypatch, capsys):
    tiny.write_recipe(tmp_path, models)
    monkeypatch.chdir(tmp_path)
    save = torch.save

    class Full:
        def write(self, _):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        def flush(self):
            pass

    with monkeypatch.context() as patch:
        patch.setattr(torch, "save", lambda state, to: save(state, Full() if state["progress"]["step"] > 4 else to))
        assert main(["run", "--asr_config=conf.yaml"]) == 1
    assert "is full" in capsys.readouterr().err and not list(Path().rglob("*.partial"))
    assert main(["run", "--asr_config=conf.yaml"]) == 0 and "lora: resuming after step 4" in capsys.readouterr().err
