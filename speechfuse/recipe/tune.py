"""The first step of stage 2: tune an encoder to the training set. Experiments share the result through `dump/`."""

import logging
from collections.abc import Sequence

import numpy as np
import torch

from speechfuse.config import TrainConfig
from speechfuse.config.schema import TextConfig
from speechfuse.data.audio import SAMPLE_RATE
from speechfuse.data.batching import Numbers
from speechfuse.data.probe import Clip, read_clip
from speechfuse.errors import UserError
from speechfuse.features.ahead import Ahead
from speechfuse.features.encoder import Request
from speechfuse.features.registry import open_encoder
from speechfuse.features.source import Source
from speechfuse.features.tuned import Lesson, Tuned
from speechfuse.files import atomic, write_json
from speechfuse.jobs.ranks import RANKS
from speechfuse.keys import record_key
from speechfuse.recipe.experiment import Experiment
from speechfuse.recipe.text import target
from speechfuse.training.checkpoint import remove_checkpoint
from speechfuse.training.trainer import Phase, Trainer

log = logging.getLogger(__name__)


class _Lessons:
    """The clips whose transcripts the encoder's decoder can hold."""

    def __init__(self, clips: Sequence[Clip], encoder: Tuned, text: TextConfig) -> None:
        answers = [encoder.answer(target(text, clip)) for clip in clips]
        self.clips = [clip for clip, answer in zip(clips, answers, strict=True) if answer is not None]
        self.answers: list[Sequence[int]] = [answer for answer in answers if answer is not None]
        self._waves = Ahead(read_clip)
        # Only a request's length matters to its cost, so these waves take no memory.
        waves = (np.broadcast_to(np.float32(0), round(clip.seconds * SAMPLE_RATE)) for clip in self.clips)
        self.targets: Numbers = list(map(len, self.answers))
        self.lengths: Numbers = [encoder.cost(Request(wave)) // encoder.info.hop + 1 for wave in waves]

    def expect(self, indices: Sequence[int]) -> None:
        self._waves.expect(self.clips[index] for index in indices)

    def load(self, indices: Sequence[int]) -> list[Lesson]:
        clips = [(self.clips[index], self.answers[index]) for index in indices]
        return [Lesson(self._waves(clip), clip.utterance.lang, answer) for clip, answer in clips]


def tune(experiment: Experiment, source: Source) -> None:
    config, options, settings = experiment.config, experiment.options, source.settings.tune
    encoder = open_encoder(source.settings, config.run.device)
    assert settings and isinstance(encoder, Tuned)
    # A transcript cannot be parted between windows, so longer audio takes no part in tuning.
    fitting = {
        name: [c for c in experiment.clips(name) if not c.problem and c.seconds * SAMPLE_RATE <= encoder.info.window]
        for name in (options.train_set, options.valid_set)
    }
    _require_some(source, fitting)
    start = experiment.origin.adapter(source.name, source.settings) if experiment.origin else None
    torch.manual_seed(settings.seed)
    student = encoder.begin(
        fitting[options.train_set], [target(config.text, c) for c in fitting[options.train_set]], start
    )
    lessons = {name: _Lessons(clips, encoder, config.text) for name, clips in fitting.items()}
    _require_some(source, {name: each.clips for name, each in lessons.items()})
    for name, each in lessons.items():
        experiment.list_left_out(
            f"{name}.{source.name}",
            dict.fromkeys(
                {c.utterance.id for c in experiment.clips(name)} - {c.utterance.id for c in each.clips},
                "bad audio, or too long for one window of the encoder or its decoder",
            ),
        )

    schedule = TrainConfig(seed=settings.seed, batch_size=settings.batch_size)
    trainer = Trainer(student, Phase(f"tuning {source.name}", settings.epochs, settings.lr), schedule, config.run)
    checkpoint = source.tuned_folder.with_name("checkpoint.pt")
    events = experiment.folder / "tensorboard" / f"encoder_{source.name}"
    history = trainer.fit(lessons[options.train_set], lessons[options.valid_set], checkpoint, (), (), events)
    if not RANKS.main:
        return
    with atomic(source.tuned_folder) as scratch:
        encoder.save(scratch)
        write_json(scratch / "history.json", history)
        record_key(scratch, source.tuned_key)
    remove_checkpoint(checkpoint)


def _require_some(source: Source, sets: dict[str, list[Clip]]) -> None:
    if empty := [name for name, clips in sets.items() if not clips]:
        raise UserError(f"no utterance of {empty[0]} is short enough to tune {source.name}. Cut them into segments.")
