"""Stage 5: transcribe the test sets. Every utterance gets a line, even one that could not be decoded."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from safetensors.numpy import save_file

from speechfuse.data.datadir import write_entries
from speechfuse.decoding.combination import Combination
from speechfuse.files import atomic, write_json
from speechfuse.keys import record_key, recorded_key
from speechfuse.recipe.experiment import Experiment
from speechfuse.recipe.extract import require_features
from speechfuse.recipe.usage import record_decoding, training_ngrams
from speechfuse.scoring.turns import is_labelled, split_turns

if TYPE_CHECKING:
    from speechfuse.decoding.transcripts import Transcript

log = logging.getLogger(__name__)


def _write(
    folder: Path, transcripts: Mapping[str, "Transcript"], parts: Sequence[str], combination: Combination | None
) -> None:
    texts = {name: each.chosen(combination) for name, each in transcripts.items()}
    guards = {name: each.guard for name, each in transcripts.items() if each.guard}
    write_entries(folder / "text", texts)
    write_entries(folder / "guards", guards)
    if any(map(is_labelled, texts.values())):
        turns = {
            name: [{"speaker": int(who), "text": said} for who, said in split_turns(text) if said]
            for name, text in texts.items()
        }
        write_json(folder / "turns.json", dict(sorted(turns.items())))
    for part in parts:
        write_entries(folder / f"text.{part}", {name: each.parts.get(part, "") for name, each in transcripts.items()})
    shares = {name: each.shares for name, each in transcripts.items() if each.shares is not None}
    save_file(shares, folder / "shares.safetensors")
    if combination:
        write_json(folder / "combination.json", combination._asdict())
    if guards:
        log.info("guards acted: %s", ", ".join(f"{guard} {n}" for guard, n in sorted(Counter(guards.values()).items())))


def decode(experiment: Experiment) -> None:
    if experiment.before:
        decode(experiment.before)
    config, options, folder = experiment.config, experiment.options, experiment.decode_folder
    if not (stale := [name for name in options.test_sets if recorded_key(folder / name) != experiment.test_key(name)]):
        log.info("%s is up to date", folder)
        record_decoding(experiment)
        return
    needed = [*stale, options.valid_set] if config.decode.combine else stale
    require_features(experiment, needed)
    for name in config.voters:
        require_features(experiment, [], needed, [experiment.sources[name]])

    from speechfuse.recipe.combine import fit_combination
    from speechfuse.recipe.recognizer import Recognizer

    with experiment.claim():
        folder, combination = experiment.decode_folder, None
        recognizer = Recognizer(experiment.model_folder, config, experiment.sources, training_ngrams(experiment))
        transcribe = cache(lambda name: recognizer.transcribe(experiment.clips(name)))
        write_json(folder / "settings.json", config.decode.model_dump())
        record_key(folder, experiment.decode_key)
        if config.decode.combine:
            valid = {key: each.candidates for key, each in transcribe(options.valid_set).items() if each.candidates}
            combination = fit_combination(experiment, valid)
        for name in stale:
            transcripts = transcribe(name)
            if config.decode.unguarded:
                transcripts = recognizer.with_unguarded(experiment.clips(name), transcripts)
            with atomic(folder / name) as scratch:
                _write(scratch, transcripts, experiment.parts, combination)
                for task in config.tasks[1:]:
                    write_entries(scratch / task, recognizer.answer(experiment.clips(name), task))
                record_key(scratch, experiment.test_key(name))
            log.info("wrote %s (%d utterances)", folder / name / "text", len(transcripts))
        record_decoding(experiment)
