"""Tuned encoders, the CTC model and combined decoding through stages 2 to 6, on tiny models."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
import tiny
import torch
from safetensors.torch import load_file

from speechfuse.data.datadir import read_entries, write_entries
from speechfuse.training.trainer import Trainer

CONFIG = """extends: conf.yaml
encoders:
  whisper: {window: trimmed, tune: {epochs: 2, batch_size: 4, beam: 3}}
  wav2vec2: {tune: {epochs: 2, batch_size: 4}}
prompt: {first_pass: []}
ctc: {width: 16, epochs: 2}
train: {projector_epochs: 0, lr: 1e-9}
decode: {combine: true}
"""
PARTS = {"llm", "ctc", "tuned:whisper", "tuned:wav2vec2"}


def run(*options, stages=("extract", "train", "decode", "report")):
    return tiny.run_stages(stages, "--asr_config=low.yaml", "--lang=nl", "--asr_tag=t", *options)


def rates(name, folder="exp/t", metric="wer"):
    rows = json.loads(Path(folder, "results.json").read_text())
    return {row["system"]: row["value"] for row in rows if (row["set"], row["metric"]) == (name, metric)}


def weights(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*.safetensors")}


@pytest.fixture(scope="module")
def finished(models, tmp_path_factory):
    tiny.write_recipe(folder := tmp_path_factory.mktemp("recipe"), models)
    (folder / "low.yaml").write_text(CONFIG)
    with chdir(folder):
        assert run("--test_sets=valid test") == 0
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished, tmp_path / "copy"))


def test_every_part_has_its_row_and_on_validation_none_beats_the_whole():
    assert rates("test").keys() == {"speechfuse", "own:whisper", "own:wav2vec2", *PARTS}
    assert min(rates("valid").values()) >= 80  # so the weights are fitted on characters
    valid, fitted = rates("valid", metric="cer"), json.loads(Path("exp/t/decode/test/combination.json").read_text())
    assert all(valid["speechfuse"] <= valid[part] for part in PARTS)
    assert [fitted["valid_errors"][part] for part in PARTS] == pytest.approx([valid[part] for part in PARTS], abs=0.01)


def test_the_stock_rows_are_those_of_an_experiment_without_tuning():
    assert run("--asr_config=conf.yaml", "--asr_tag=plain", "--set=prompt.first_pass=[]") == 0
    assert rates("test", "exp/plain")["own:whisper"] == rates("test")["own:whisper"]


def test_the_test_transcripts_play_no_part():
    before = Path("exp/t/decode/test/text").read_text()
    write_entries(path := Path("data/test/text"), dict.fromkeys(read_entries(path), "other words"))
    shutil.rmtree("exp/t/decode")
    assert run() == 0
    assert Path("exp/t/decode/test/text").read_text() == before


def test_the_fusion_starts_from_the_ctc_models():
    bridge, ctc = (load_file(f"exp/t/model/{file}.safetensors") for file in ("bridge", "ctc/ctc"))
    torch.testing.assert_close(bridge["fusion.gate.weight"], ctc["fuser.fusion.gate.weight"], atol=1e-6, rtol=0)


def test_where_the_llm_will_not_stop_the_text_is_the_ctc_models():
    assert run("--set=decode.combine=false") == 0
    (folder,) = Path("exp/t").glob("decode_*/test")
    guards, text, ctc, llm = (read_entries(folder / name) for name in ("guards", "text", "text.ctc", "text.llm"))
    runaways = {key for key, guard in guards.items() if guard in ("loop", "length")}
    assert runaways and text == {key: (ctc if key in runaways else llm)[key] for key in text} != llm


def test_the_adapters_travel_in_the_model_folder_and_are_not_tuned_twice(monkeypatch):
    monkeypatch.setattr(Trainer, "fit", lambda *_: pytest.fail("something was trained"))
    before = weights("dump/tuned")
    shutil.rmtree("dump")
    shutil.rmtree("exp/t/decode")
    assert run(stages=["decode"]) == 1
    assert run() == 0
    assert weights("dump/tuned") == before and len(before) == 3


def test_a_changed_training_transcript_tunes_again_and_another_layer_does_not(capsys):
    assert run("--asr_tag=u", "--set=encoders.whisper.layer=1", stages=["extract"]) == 0
    assert "tuning" not in capsys.readouterr().err
    write_entries(path := Path("data/train/text"), read_entries(path) | {"u000": "too long " * 5})
    assert run("--asr_tag=u", stages=["extract"]) == 0
    assert "tuning whisper: epoch 2" in capsys.readouterr().err
    assert list(read_entries(Path("exp/u/left_out/train.whisper"))) == ["u000"]


def test_interrupted_tuning_resumes_to_the_same_adapter(monkeypatch):
    step, left = Trainer.step, iter(range(4))

    def step_then_stop(*given):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return step(*given)

    options = ["--dumpdir=dump2", "--expdir=exp2"]
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "step", step_then_stop)
        assert run(*options) == 130 and list(Path("dump2").rglob("checkpoint.pt"))
    assert run(*options, stages=["extract"]) == 0
    assert weights("dump2/tuned") == weights("dump/tuned")


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--set=prompt.first_pass=[whisper]", "only to copy"),
        ("--set=prompt.first_pass=[ctc]", "only to copy"),
        ("--valid_set=train", "train"),
    ],
)
def test_tuning_refuses_what_would_leak(capsys, option, message):
    assert run("--asr_tag=u", option, stages=["extract"]) == 1
    assert message in capsys.readouterr().err and len(weights("dump/tuned")) == 3


def test_a_test_set_may_not_share_audio_with_the_set_that_fits_the_weights(capsys):
    tiny.write_set(Path("data/test").resolve(), range(12, 18))
    assert run("--asr_tag=u", stages=["extract", "train"]) == 1
    assert "u012" in capsys.readouterr().err
