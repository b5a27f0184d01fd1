"""Stage 5: transcribe the test sets. Every utterance gets a line, even one that could not be decoded."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from operator import attrgetter
from pathlib import Path

from safetensors.numpy import save_file

from speechfuse.data.datadir import write_entries
from speechfuse.decoding.combination import Combination
from speechfuse.decoding.result import Transcript
from speechfuse.files import atomic, refresh, remove, write_json
from speechfuse.keys import record_key, recorded_key
from speechfuse.recipe.combine import fit_combination
from speechfuse.recipe.experiment import Experiment
from speechfuse.recipe.extract import require_features
from speechfuse.recipe.launching import run_array
from speechfuse.recipe.parts import cut, decode_parts, join
from speechfuse.recipe.usage import record_decoding
from speechfuse.scoring.turns import is_labelled, split_turns

log = logging.getLogger(__name__)
_PARTS = ".parts"


def _write(
    folder: Path, transcripts: Mapping[str, Transcript], parts: Sequence[str], combination: Combination | None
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
    with experiment.claim():
        folder, combination = experiment.decode_folder, None
        write_json(folder / "settings.json", config.decode.model_dump())
        record_key(folder, experiment.decode_key)
        parts = {name: list(cut(experiment, name, name in stale, folder / _PARTS)) for name in needed}
        left = [part for own in parts.values() for part in own if not part.path.is_file()]
        work, seconds = partial(decode_parts, experiment), attrgetter("seconds")
        (folder / _PARTS).mkdir(exist_ok=True)
        run_array(experiment, "decode", options.decode_cmd, options.inference_nj, work, [left], seconds)
        refresh(folder / _PARTS)
        if config.decode.combine:
            valid = {key: each.candidates for key, each in join(parts[options.valid_set])[0].items() if each.candidates}
            combination = fit_combination(experiment, valid)
        for name in stale:
            transcripts, answers = join(parts[name])
            with atomic(folder / name) as scratch:
                _write(scratch, transcripts, experiment.parts, combination)
                for task in config.tasks[1:]:
                    write_entries(scratch / task, answers.get(task, {}))
                record_key(scratch, experiment.test_key(name))
            log.info("wrote %s (%d utterances)", folder / name / "text", len(transcripts))
        record_decoding(experiment)
        remove(folder / _PARTS)
