"""Training, saving and decoding in bf16: on a GPU where there is one, and under the CPU's autocast everywhere."""

import pytest
import tiny
import torch

from speechfuse.config import DecodeConfig, EncoderConfig
from speechfuse.data.probe import probe
from speechfuse.decoding.transcripts import transcribe_batch
from speechfuse.device import Device, choose_device
from speechfuse.errors import UserError
from speechfuse.features.encoder import Request
from speechfuse.features.tuned import Lesson
from speechfuse.features.tuned_wav2vec2 import TunedWav2Vec2
from speechfuse.features.tuned_whisper import TunedWhisper
from speechfuse.features.wav2vec2 import Wav2Vec2
from speechfuse.features.whisper import Whisper
from speechfuse.memory import in_halves
from speechfuse.model.fusion import FUSIONS
from speechfuse.model.speech_llm import SpeechLLM
from speechfuse.model.store import load_model, save_model
from speechfuse.model.tokens import Tokens
from speechfuse.training.trainer import Phase, Trainer


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return Device(request.param, torch.bfloat16)


@pytest.mark.parametrize("kind", FUSIONS)
def test_bf16_trains_fp32_weights_and_decodes(models, tmp_path, device, kind):
    config, examples = tiny.config_for(models / "llm", fusion={"kind": kind}), tiny.random_examples(4)
    model, data = SpeechLLM(config, tiny.SHAPES, device), tiny.ListedExamples(examples)
    model.add_lora()
    history = Trainer(model, Phase("lora", 3, 1e-2), config.train, config.run).fit(data, data, tmp_path / "checkpoint")
    assert history[-1]["valid_loss"] < history[0]["train_loss"]
    assert {weight.dtype for weight in model.trainable().values()} == {torch.float32}
    save_model(model, 10, tmp_path / "model")
    trained, loaded = (
        [out.text for out in transcribe_batch(each, Tokens(config), examples, [5] * 4, config.decode)]
        for each in (model.eval(), load_model(tmp_path / "model", device))
    )
    assert trained == loaded


@pytest.mark.parametrize(("name", "adapter"), [("whisper", Whisper), ("wav2vec2", Wav2Vec2)])
def test_bf16_frames_are_close_to_fp32(models, device, name, adapter):
    requests = [Request(tiny.noise(seconds), "en", text=True) for seconds in (1, 0.9)]
    low, full = (adapter(EncoderConfig(model=str(models / name)), d).encode(requests)[1] for d in (device, Device()))
    assert low.text and abs(low.frames - full.frames).mean() < 0.1


def test_the_device_is_chosen_from_what_is_there(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device() == Device("cpu", torch.float32)
    with pytest.raises(UserError, match="sees none"):
        choose_device("cuda")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    assert (choose_device(), choose_device("cpu").name) == (Device("cuda", torch.bfloat16), "cpu")


@pytest.mark.parametrize(("name", "adapter"), [("whisper", TunedWhisper), ("wav2vec2", TunedWav2Vec2)])
def test_bf16_tunes_an_encoder_and_runs_it(models, tmp_path, device, name, adapter):
    settings, clips = EncoderConfig(model=str(models / name), tune={}), probe(tiny.write_set(tmp_path / "set", [0]))
    encoder = adapter(settings, device)
    student = encoder.begin(clips, ["go"])
    with device.autocast():
        student([Lesson(tiny.noise(1), "", encoder.answer("go"))]).backward()
    assert all(
        weight.dtype == torch.float32 and weight.grad.isfinite().all() for weight in student.trainable().values()
    )
    encoder.save(tmp_path / "tuned")
    (loaded := adapter(settings, device)).load(tmp_path / "tuned")
    assert loaded.encode([Request(tiny.noise(1), text=True)])[0].texts


def test_a_batch_too_large_for_the_gpu_is_done_in_parts():
    def double(batch):
        if sum(batch) > 9:
            raise torch.OutOfMemoryError
        return [2 * each for each in batch]

    assert in_halves(double, range(10)) == list(range(0, 20, 2))
    with pytest.raises(torch.OutOfMemoryError):
        in_halves(double, [1, 10])


def test_four_bits_train_and_decode_in_bf16(models, tmp_path, device):
    config, examples = tiny.config_for(models / "llm", llm={"four_bit": True}), tiny.random_examples(4)
    model, data = SpeechLLM(config, tiny.SHAPES, device), tiny.ListedExamples(examples)
    model.checkpoint_gradients()
    model.add_lora()
    settings = config.train.model_copy(update={"optimizer": "adamw_8bit"})
    history = Trainer(model, Phase("lora", 3, 1e-2), settings, config.run).fit(data, data, tmp_path / "checkpoint")
    assert history[-1]["valid_loss"] < history[0]["train_loss"]
    save_model(model, 10, tmp_path / "model")
    for beam in (1, 3):
        trained, loaded = (
            [out.text for out in transcribe_batch(each, Tokens(config), examples, [5] * 4, DecodeConfig(beam=beam))]
            for each in (model.eval(), load_model(tmp_path / "model", device))
        )
        assert trained == loaded and any(trained)
