"""Starting from a trained model: as it is, with replay, and with what may and may not change."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
import tiny
import torch
from safetensors.torch import load_file

from speechfuse.data.datadir import read_datadir, write_datadir, write_entries
from speechfuse.training.trainer import Trainer

OLD = """extends: conf.yaml
encoders:
  whisper: {window: trimmed, tune: {epochs: 1, beam: 2}}
  wav2vec2: {tune: {epochs: 1}}
prompt: {text: "Old:", first_pass: []}
ctc: {width: 16, epochs: 1}
train: {projector_epochs: 0, epochs: 1}
"""
STAGES = ("extract", "train", "decode", "report")


def extend(*options, stages=STAGES):
    given = ["--asr_config=new.yaml", "--datadir=dutch", "--lang=nl", "--pretrained_model=exp/old/model"]
    return tiny.run_stages(stages, *given, "--asr_tag=new", *options)


def wers(tag, name):
    rows = json.loads(Path(f"exp/{tag}/results.json").read_text())
    return {row["system"]: row["value"] for row in rows if (row["set"], row["metric"]) == (name, "wer")}


@pytest.fixture(scope="module")
def finished(models, tmp_path_factory):
    tiny.write_recipe(folder := tmp_path_factory.mktemp("pretrained"), models)
    (folder / "old.yaml").write_text(OLD)
    (folder / "new.yaml").write_text("train: {epochs: 1, lr: 1e-9}\nreplay: {utterances: 4}\n")
    for name, seeds in {"train": range(20, 26), "valid": range(26, 28), "test": range(28, 30)}.items():
        utterances = tiny.write_set(folder / "dutch" / name, seeds)
        write_datadir(
            folder / "dutch" / name, [u._replace(id=f"u{n:03}", text="ja één") for n, u in enumerate(utterances)]
        )
    with chdir(folder):
        assert tiny.run_stages(STAGES, "--asr_config=old.yaml", "--lang=en", "--asr_tag=old") == 0
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished, tmp_path / "copy"))


def forget_where_the_data_is():
    path = Path("exp/old/model/config.json")
    stored = json.loads(path.read_text())
    stored["languages"]["en"]["train"]["folder"] = stored["languages"]["en"]["test"]["folder"] = "gone"
    path.write_text(json.dumps(stored))


def test_a_model_scored_as_it_is_gives_its_own_text_and_needs_no_training_set(monkeypatch):
    monkeypatch.setattr(Trainer, "fit", lambda *_: pytest.fail("something was trained"))
    shutil.rmtree("data/train")
    assert extend("--datadir=data", "--lang=en", "--set=train.epochs=0") == 0
    assert Path("exp/new/decode/test/text").read_text() == Path("exp/old/decode/test/text").read_text()
    assert wers("new", "test") == wers("old", "test")


def test_every_part_goes_on_from_the_old_weights_with_a_replay_and_old_languages_are_scored(monkeypatch):
    fit, seen = Trainer.fit, []
    monkeypatch.setattr(Trainer, "fit", lambda self, train, *rest: seen.append(train.clips) or fit(self, train, *rest))
    still = [f"--set={part}.lr=1e-9" for part in ("ctc", "encoders.whisper.tune", "encoders.wav2vec2.tune")]
    assert extend(*still) == 0
    assert [sorted(clip.utterance.lang for clip in clips) for clips in seen] == [["en"] * 4 + ["nl"] * 6] * 4
    for file in ("bridge", "lora/adapter_model", "encoders/whisper/lora/adapter_model"):
        torch.testing.assert_close(*(load_file(f"exp/{tag}/model/{file}.safetensors") for tag in ("old", "new")))
    old, new = (["", *json.loads(Path(f"exp/{tag}/model/ctc/alphabet.json").read_text())] for tag in ("old", "new"))
    assert set(new) - set(old) == set("jaé")
    for file, name in (("ctc/ctc", "output.1.bias"), ("encoders/wav2vec2/head", "bias")):
        before, after = (load_file(f"exp/{tag}/model/{file}.safetensors")[name] for tag in ("old", "new"))
        torch.testing.assert_close(after.view(-1, len(new))[:, list(map(new.index, old))], before.view(-1, len(old)))

    assert wers("new", "old_languages")["before"] == wers("old", "test")["speechfuse"] and "before" in wers(
        "new", "test"
    )
    stored = json.loads(Path("exp/new/model/config.json").read_text())
    assert stored["model"]["prompt"]["text"] == "Old:" and list(stored["languages"]) == ["en", "nl"]


def test_without_the_old_data_the_run_says_what_to_supply(capsys):
    forget_where_the_data_is()
    assert extend() == 1
    assert "en: it was in gone" in capsys.readouterr().err
    assert extend("--replay_sets=data") == 1 and "utt2lang" in capsys.readouterr().err
    for name in ("train", "valid", "test"):
        write_datadir(folder := Path("data", name), read_datadir(folder, "en-GB"))
    assert extend("--replay_sets=data/train", stages=["extract"]) == 0
    assert "No test data is at hand for these old languages: en" in capsys.readouterr().err
    assert extend("--set=replay=null", stages=["extract", "train"]) == 0
    assert list(json.loads(Path("exp/new/model/config.json").read_text())["languages"]) == ["nl"]


def test_the_next_language_may_take_the_old_ones_place_in_the_recipe(monkeypatch):
    write_entries(Path("dutch/train/wav.scp"), {f"u{n:03}": f"dutch/audio/{20 + n}.wav" for n in range(6)})
    assert extend(stages=["extract", "train"]) == 0
    model, fit, seen = Path("exp/new/model").resolve(), Trainer.fit, []
    shutil.copytree("dutch/audio", "next/dutch/audio")
    for name, seeds in {"train": range(40, 44), "valid": range(44, 46), "test": range(46, 48)}.items():
        tiny.write_set(Path("next/data", name).resolve(), seeds)
    shutil.rmtree("dutch/train")
    monkeypatch.setattr(Trainer, "fit", lambda self, train, *rest: seen.extend(train.clips) or fit(self, train, *rest))
    monkeypatch.chdir("next")
    assert tiny.run_stages(["extract"], "--asr_config=../new.yaml", "--lang=fr", f"--pretrained_model={model}") == 0
    assert {clip.utterance.lang for clip in seen} == {"en", "nl", "fr"}
    assert all(Path(c.utterance.audio.source).parents[2] == model.parents[2] for c in seen if c.utterance.lang == "nl")


def test_a_test_set_that_trained_the_model_is_refused_and_so_is_an_unnamed_language(capsys):
    assert extend("--datadir=data", "--lang=en", "--set=train.epochs=0", "--test_sets=train") == 1
    assert "was trained on audio of the test set train" in capsys.readouterr().err
    assert extend("--lang=") == 1 and "Pass --lang" in capsys.readouterr().err


@pytest.mark.parametrize(
    "setting", ["frame_ms=80", "fusion.kind=concat", "lora.rank=5", "encoders.whisper.window=full"]
)
def test_the_models_shape_cannot_change(setting, capsys):
    assert extend(f"--set={setting}") == 1 and "must keep its" in capsys.readouterr().err


def test_an_encoder_of_the_same_width_may_be_swapped_in_and_that_is_stated(capsys):
    narrow, other = tiny.save_whisper(Path("narrow"), width=8), tiny.save_whisper(Path("other"), window_seconds=3)
    assert extend(f"--set=encoders.whisper.model={narrow}") == 1 and "same size" in capsys.readouterr().err
    assert (
        extend(f"--set=llm.model={tiny.save_llm(Path('llm'), 'gpt2')}") == 1
        and "another LLM" in capsys.readouterr().err
    )
    assert extend(f"--set=encoders.whisper.model={other}") == 0
    assert "in place of" in Path("exp/new/RESULTS.md").read_text()
    assert wers("new", "old_languages")["before"] == wers("old", "test")["speechfuse"]
