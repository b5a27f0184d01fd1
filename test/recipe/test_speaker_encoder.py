import numpy as np
import pytest
import tiny_encoders

from speechfuse.cli import main
from speechfuse.config import EncoderConfig
from speechfuse.data.datadir import write_datadir
from speechfuse.features.encoder import Request
from speechfuse.features.registry import open_encoder
from speechfuse.training.trainer import Trainer


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    tiny_encoders.write_voices(folder := tmp_path_factory.mktemp("data") / "train")
    return folder


def train(data, out, *options):
    return main(["train-speaker-encoder", str(data), str(out), "--width=16", "--epochs=3", "--device=cpu", *options])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def separation(folder):
    """By how much 60 ms of an unseen voice are nearer to its other turn than to the other voice's, in cosine."""
    wave = np.concatenate([tiny_encoders.voice(pitch, 1.2, seed) for seed, pitch in enumerate([125, 260, 125, 260])])
    (out,) = open_encoder(EncoderConfig(model=str(folder), kind="ecapa"), "cpu").encode([Request(wave)])
    vectors = out.frames.astype(np.float32).reshape(4, 20, 6, 16).mean(axis=2)
    a, b, a_again, b_again = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.mean([a @ (a_again - b_again).T, b @ (b_again - a_again).T])


def test_training_makes_the_frames_tell_unseen_voices_apart(data, tmp_path):
    assert train(data, tmp_path / "brief", "--epochs=1") == train(data, tmp_path / "long", "--epochs=25") == 0
    assert separation(tmp_path / "long") > separation(tmp_path / "brief") + 0.2


def test_a_resumed_run_equals_an_unbroken_one_and_a_finished_one_is_kept(data, tmp_path, monkeypatch, capsys):
    assert train(data, tmp_path / "whole") == 0
    step, allowed = Trainer.step, [1, 1]

    def limited(*arguments):
        if not allowed:
            raise KeyboardInterrupt
        allowed.pop()
        return step(*arguments)

    monkeypatch.setattr(Trainer, "step", limited)
    assert train(data, tmp_path / "broken") == 130 and not (tmp_path / "broken").exists()
    allowed.append(1)
    assert train(data, tmp_path / "broken") == 0
    assert train(data, tmp_path / "broken") == 0 and "is up to date" in capsys.readouterr().err
    assert train(data, tmp_path / "broken", "--seed=1") == 1 and "holds something other" in capsys.readouterr().err
    assert contents(tmp_path / "broken") == contents(tmp_path / "whole")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["broken", "whole"]


def test_other_files_are_never_overwritten(data, tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert train(data, tmp_path) == train(data, tmp_path / "notes") == 1
    assert contents(tmp_path) == {"notes": b"mine"}


def test_short_and_unreadable_audio_does_not_stop_it_but_a_lack_of_speakers_does(tmp_path, capsys):
    utterances = tiny_encoders.write_voices(tmp_path / "set", (100, 200), each=3, seconds=0.31)
    (tmp_path / "set_audio/100-0.wav").unlink()
    assert train(tmp_path / "set", tmp_path / "out", "--epochs=1") == 0
    assert "1 utterances are left out" in capsys.readouterr().err
    write_datadir(tmp_path / "set", [each._replace(speaker="") for each in utterances])
    assert train(tmp_path / "set", tmp_path / "other") == 1 and "utt2spk must give two" in capsys.readouterr().err
