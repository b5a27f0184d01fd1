"""An experiment's data: its sets as clips, with the replay of a pretrained model's languages mixed in."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from speechfuse.config import Config
from speechfuse.data.check import refuse_leaks
from speechfuse.data.probe import Clip, load_clips, probe
from speechfuse.errors import UserError
from speechfuse.keys import key_of
from speechfuse.model.description import Language
from speechfuse.recipe import replay
from speechfuse.recipe.options import Options
from speechfuse.recipe.origin import Origin
from speechfuse.scoring.languages import primary_language
from speechfuse.scoring.turns import is_labelled

OLD_LANGUAGES = "old_languages"  # the test set of a pretrained model's languages
_OLD_VALID, _OLD_TEST = 100, 500  # utterances per old language


class Sets:
    """`origin` is the model that this data extends, if any."""

    def __init__(self, options: Options, config: Config, origin: Origin | None) -> None:
        self.options, self.config, self.origin = options, config, origin
        self._own: dict[str, list[Clip]] = {}
        self._mixed: dict[str, list[Clip]] = {}

    def _read(self, name: str) -> list[Clip]:
        if name not in self._own:
            options = self.options
            self._own[name] = load_clips(options.datadir / name, options.dumpdir, options.lang, options.nj)
        return self._own[name]

    @cached_property
    def _old(self) -> dict[str, replay.Found]:
        """By split, the data of the origin's languages that the training set lacks."""
        if not self.origin:
            return {split: {} for split in replay.SPLITS}
        options, known, settings = self.options, self.origin.description.languages, self.config.replay
        found = replay.find(known, list(map(Path, options.replay_sets)))
        new = {replay.language_of(clip.utterance) for clip in self._read(options.train_set)}
        old = {lang: known.get(lang, Language()) for lang in known or found["train"] if lang not in new}
        if settings and settings.languages is not None:
            chosen = set(map(primary_language, settings.languages))
            if unknown := chosen - old.keys() - new:
                raise UserError(f"replay.languages names {min(unknown)}, but the old languages are {', '.join(old)}.")
            old = {lang: each for lang, each in old.items() if lang in chosen}
        missing = {lang: each for lang, each in old.items() if lang not in found["train"]}
        if settings and (missing or not (known or found["train"])):
            raise replay.not_at_hand(self.origin.folder, missing)
        return {split: {lang: own for lang, own in each.items() if lang in old} for split, each in found.items()}

    @property
    def untested(self) -> list[str]:
        """The replayed languages that have no test data."""
        return sorted(self._old["train"].keys() - self._old["test"].keys())

    @property
    def test_sets(self) -> Sequence[str]:
        asked = self.options.test_sets
        return list(dict.fromkeys([*asked, OLD_LANGUAGES])) if asked and self._old["test"] else asked

    def _replayed(self, split: str, size: int, seed: int = 0) -> list[Clip]:
        utterances = replay.buffer(self._old[split], size, seed)
        memo = self.options.dumpdir / "audio" / f"{key_of([each.audio for each in utterances])}.json"
        return probe(utterances, memo, self.options.nj)

    def clips(self, name: str) -> list[Clip]:
        if name not in self._mixed:
            options, settings = self.options, self.config.replay
            if name == OLD_LANGUAGES and self._old["test"]:
                clips = self._replayed("test", _OLD_TEST)
            elif settings and name == options.train_set:
                clips = self._read(name) + self._usable(
                    self._replayed("train", settings.utterances, self.config.train.seed)
                )
            elif settings and name == options.valid_set:
                clips = self._read(name) + self._replayed("valid", _OLD_VALID)
            else:
                clips = self._read(name)
            self._mixed[name] = clips
        return self._mixed[name]

    def _usable(self, clips: list[Clip]) -> list[Clip]:
        """A language whose audio has all gone would be forgotten as surely as one without data."""
        heard = {replay.language_of(clip.utterance) for clip in clips if not clip.problem}
        if lost := [clip for clip in clips if replay.language_of(clip.utterance) not in heard]:
            audio, lang = lost[0].utterance.audio.source, lost[0].utterance.lang
            raise UserError(f"no audio of {lang} can be replayed ({audio}: {lost[0].problem}). Give --replay_sets.")
        return clips

    def key(self, name: str, labelled: bool) -> str:
        def labels(clip: Clip) -> object:
            texts = [getattr(clip.utterance, task) for task in self.config.tasks]
            return labelled and (texts if texts[1:] else texts[0])

        return key_of([(c.utterance.id, c.digest, c.utterance.lang, labels(c)) for c in self.clips(name)])

    @cached_property
    def training_key(self) -> str:
        """The training and validation data, as models learn from them."""
        sets = (self.options.train_set, self.options.valid_set)
        turns = ["with turns"] * any(is_labelled(clip.utterance.text) for name in sets for clip in self.clips(name))
        return key_of([self.key(name, labelled=True) for name in sets], self.config.text.key(), *turns)

    def refuse_leaks(self, trained: bool) -> None:
        """Unless a model is `trained` here, the training set plays no part."""
        options, held_out = self.options, {name: self.clips(name) for name in self.test_sets}
        if trained:
            refuse_leaks(self.clips(options.train_set), {options.valid_set: self.clips(options.valid_set), **held_out})
        if self.config.decode.combine:  # its weights are trained on the validation set
            held_out.pop(options.valid_set, None)
            refuse_leaks(self.clips(options.valid_set), held_out, "the validation set")

    def languages(self) -> dict[str, Language]:
        """What a model trained here remembers: its own languages, and those that were replayed."""
        options, known = self.options, self.origin.description.languages if self.origin else {}
        found = {split: dict(each) if self.config.replay else {} for split, each in self._old.items()}
        names = [("train", options.train_set), ("valid", options.valid_set), *(("test", n) for n in options.test_sets)]
        for split, name in names:
            if (folder := options.datadir / name).is_dir():
                for lang, own in replay.by_language(clip.utterance for clip in self._read(name)).items():
                    found[split].setdefault(lang, {folder: own})
        hours = dict.fromkeys(found["train"], 0.0)
        for clip in self.clips(options.train_set):
            hours[replay.language_of(clip.utterance)] += clip.seconds / 3600
        return {
            lang: known.get(lang, Language()).model_copy(
                update={
                    split: replay.place(*next(iter(each[lang].items())))
                    for split, each in found.items()
                    if lang in each
                }
                | ({} if lang in self._old["train"] else {"hours": round(hours[lang], 3)})
            )
            for lang in sorted(hours)
        }
