"""Stage 5's recogniser on pieces of audio that are in no data directory."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

from speechfuse.data.audio import SAMPLE_RATE, Wave
from speechfuse.data.datadir import Audio, Utterance
from speechfuse.data.probe import SILENT, Clip, is_silent
from speechfuse.decoding.combination import Combination
from speechfuse.decoding.timing import Letters
from speechfuse.decoding.voices import Sound
from speechfuse.errors import UserError
from speechfuse.features.live import Live
from speechfuse.recipe.recognizer import Recognizer
from speechfuse.transcription.folder import Opened


class Reading(NamedTuple):
    text: str
    letters: Letters | None = None  # where the model has a CTC head
    sound: Sound | None = None  # where it diarizes
    too_long: bool = False  # for the LLM, with no other part to stand in


class Reader:
    def __init__(self, opened: Opened) -> None:
        folder, config, usage = opened
        self.config, self.diarized = config, usage.diarized
        self.sources = {
            name: Live(name, settings, config.run, folder / "encoders" / name)
            for name, settings in config.encoders.items()
        }
        self.heads = [name for name, each in self.sources.items() if each.encoder.spells]  # this opens every encoder
        with torch.random.fork_rng():  # making the model seeds torch
            self.recognizer = Recognizer(folder, config, self.sources, usage.ngrams)
        self.combination = Combination(**dict(usage.combination)) if usage.combination else None
        self.read_texts = {*config.prompt.first_pass, *config.voters} & self.sources.keys()
        self.needs_language = bool(self.read_texts) or (config.text.spell_numbers and config.ctc_in_prompt)

    def read(self, waves: Sequence[Wave], lang: str, task: str) -> list[Reading]:
        config, recognizer = self.config, self.recognizer
        clips = [
            Clip(Utterance(str(n), Audio(""), "", lang=lang), "", len(wave) / SAMPLE_RATE, SILENT * is_silent(wave))
            for n, wave in enumerate(waves)
        ]
        if not clips:
            return []
        texts = self.read_texts if task == "text" else self.read_texts & {*config.prompt.first_pass}
        used = {name: each for name, each in self.sources.items() if name in texts or name in config.stream_names}
        head = None if recognizer.ctc else next((used[name] for name in self.heads if name in used), None)
        for name, source in used.items():
            frames = name in config.stream_names or source is head
            source.encode(clips, waves, frames, name in texts and source.info.has_decoder)
        if task != "text":
            answers = recognizer.answer(clips, task)
            return [Reading(answers[clip.utterance.id]) for clip in clips]
        follows = bool(self.combination and self.combination.follow)  # one part's text is taken, whatever the scores
        transcripts, readings = recognizer.transcribe(clips, rescore=not follows), []
        for clip in clips:
            transcript = transcripts[clip.utterance.id]
            letters = head.encoder.letters(head.frames([clip])[0]) if head else transcript.letters
            sound = recognizer.sound(clip) if self.diarized else None
            too_long = transcript.guard == "too_long" and not recognizer.ctc
            if self.combination and transcript.candidates and not self.combination.fits(transcript.candidates):
                raise UserError("the weights in the model's decoding.json are not those of its parts. Restore it.")
            readings.append(Reading(transcript.chosen(self.combination), letters, sound, too_long))
        return readings
