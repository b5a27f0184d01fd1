"""Model folders that earlier releases wrote. `stored/<format>/expected.json` has what those releases computed."""

import json
from pathlib import Path

import pytest
import tiny
import torch

from speechfuse.device import Device
from speechfuse.features.encoder import Request
from speechfuse.features.registry import open_encoder
from speechfuse.model.ctc import load_ctc
from speechfuse.model.speech_llm import Example
from speechfuse.model.store import load_model

STORED = Path(__file__).parent / "stored"


@torch.no_grad()
def computed(folder):
    """Something of every trained part."""
    model, speech, facts = load_model(folder, Device()), [], {}
    for name, settings in model.config.encoders.items():
        (encoder := open_encoder(settings, "cpu")).load(folder / "encoders" / name)
        (encoded,) = encoder.encode([Request(tiny.noise(0.8), "nl", text=True)])
        speech.append(torch.from_numpy(encoded.frames))
        facts[name] = encoded.text
    ctc = load_ctc(folder / "ctc", model.config, model.shapes, Device())
    facts["llm"] = model([Example(speech, [0, 30], [70, 80, 1])]).item()
    facts["ctc"] = ctc([Example(speech, [], ctc.alphabet.answer("no stop"))]).item()
    return facts


@pytest.mark.parametrize("name", ["format_1", "format_2", "format_3"])
def test_a_stored_model_computes_what_it_did(name, monkeypatch):
    monkeypatch.chdir(STORED)  # the folders name their frozen models by relative paths
    assert computed(STORED / name) == pytest.approx(json.loads((STORED / name / "expected.json").read_text()), abs=0.01)
