"""One epoch of speechfuse's trainer on cached features, against one of SLAM-LLM's procedure."""

import argparse
from pathlib import Path
from time import perf_counter
from typing import Any

import torch

from benchmarks import speech
from benchmarks.slam import BATCH, SlamLoop
from speechfuse import pretrained
from speechfuse.config import Config
from speechfuse.data.audio import read_audio
from speechfuse.data.probe import probe
from speechfuse.device import Device
from speechfuse.features.source import Source
from speechfuse.model.speech_llm import SpeechLLM
from speechfuse.model.tokens import Tokens
from speechfuse.recipe.inputs import Inputs
from speechfuse.training.trainer import Phase, Trainer


def run(args: argparse.Namespace, scratch: Path) -> dict[str, Any]:
    config = Config.model_validate(
        {
            "encoders": {"whisper": {"model": args.encoder}},
            "frame_ms": 100,
            "llm": {"model": args.llm},
            "lora": {"rank": 8, "alpha": 32, "targets": ["q_proj", "v_proj"]},
            "run": {"device": "cpu"},
        }
    )
    count, seed = args.utterances, args.seed
    clips = probe(speech.drawn(count, seed, args.data, scratch) if args.data else speech.made_up(count, seed, scratch))
    source = Source("whisper", pretrained.pin(config.encoders["whisper"], scratch), scratch, config.run)
    started = perf_counter()
    source.extract(source.missing([clips], []))
    extraction = perf_counter() - started

    # Each side takes one step before its clock starts.
    tokens = Tokens(config)
    train, valid = (Inputs(part, config, {"whisper": source}, tokens, labelled=True) for part in (clips, clips[:1]))
    model = SpeechLLM(config, train.shapes, Device())
    model.add_lora()
    trainer = Trainer(model, Phase("speechfuse", 1, config.train.lr), config.train, config.run)
    trainer.step(train, [0], config.train.lr)
    started = perf_counter()
    trainer.fit(train, valid, scratch / "checkpoint.pt")
    product = perf_counter() - started

    slam = SlamLoop(config, train.shapes[0].stack)
    mels = [slam.mel(read_audio(clip.utterance.audio)) for clip in train.clips]  # SLAM-LLM's loader does this ahead
    rows = [
        (mel, list(each.prompt), list(each.answer))
        for mel, each in zip(mels, train.load(range(len(mels))), strict=True)
    ]
    slam.step(rows[:BATCH])
    started = perf_counter()
    for first in range(0, len(rows), BATCH):
        slam.step(rows[first : first + BATCH])
    baseline = perf_counter() - started

    return {
        "ratio": round(baseline / product, 2),
        "speechfuse_seconds": round(product, 2),
        "baseline_seconds": round(baseline, 2),
        "extraction_seconds": round(extraction, 2),
        "speechfuse_parameters": sum(weight.numel() for weight in trainer.weights.values()),
        "baseline_parameters": sum(weight.numel() for weight in slam.weights),
        "utterances": len(rows),
        "mean_seconds": round(sum(clip.seconds for clip in train.clips) / len(rows), 2),
        "threads": torch.get_num_threads(),
    }
