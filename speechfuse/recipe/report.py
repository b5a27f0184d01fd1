"""Stage 6: score the model beside the encoders' own decoders."""

from collections import Counter

from safetensors.numpy import load_file

from speechfuse.data.datadir import read_entries
from speechfuse.files import read_json
from speechfuse.recipe.card import write_card
from speechfuse.recipe.experiment import Experiment
from speechfuse.recipe.extract import require_features
from speechfuse.scoring.results import DecodedSet, Run, write_results
from speechfuse.scoring.turns import is_labelled, without_labels


def _answers(experiment: Experiment, name: str, task: str) -> dict[str, dict[str, str]]:
    """By system: the model's, the pretrained model's, and the baselines' that need no training."""
    systems, clips = {}, experiment.clips(name)
    for system, each in (("speechfuse", experiment), ("before", experiment.before)):
        if each and task in each.config.tasks:
            each.require(each.decode_folder / name, each.test_key(name), stage=5)
            systems[system] = read_entries(each.decode_folder / name / task)
    if task == "text":
        systems |= {part: read_entries(experiment.decode_folder / name / f"text.{part}") for part in experiment.parts}
        if any(is_labelled(clip.utterance.text) for clip in clips):
            systems["one_speaker"] = {key: f"0: {without_labels(text)}" for key, text in systems["speechfuse"].items()}
    if task == "topic" and experiment.trains:
        topics = Counter(filter(None, (c.utterance.topic for c in experiment.clips(experiment.options.train_set))))
        systems["commonest"] = dict.fromkeys(systems["speechfuse"], topics.most_common(1)[0][0])
    for source in experiment.all_sources:
        if source.info.has_decoder and task == ("translation" if source.settings.decoder == "translate" else "text"):
            systems[source.system] = {c.utterance.id: next(iter(source.texts(c))) for c in clips if c.digest}
    return systems


def decoded_set(experiment: Experiment, name: str) -> DecodedSet:
    folder, utterances = experiment.decode_folder / name, [clip.utterance for clip in experiment.clips(name)]
    systems = _answers(experiment, name, "text")
    answered = [task for task in experiment.config.tasks[1:] if any(getattr(each, task) for each in utterances)]
    tasks = {task: _answers(experiment, name, task) for task in answered}
    shares = {key: weights.tolist() for key, weights in load_file(folder / "shares.safetensors").items()}
    return DecodedSet(name, utterances, systems, read_entries(folder / "guards"), shares, folder, tasks)


def report(experiment: Experiment) -> str:
    """Write the results, and return their table. Other decoding settings keep theirs in their own folder."""
    config, options = experiment.config, experiment.options
    require_features(experiment, [], options.test_sets, experiment.all_sources)
    experiment.refuse_leaks()
    run = Run(
        title=experiment.folder.name,
        sets=[decoded_set(experiment, name) for name in options.test_sets],
        streams=config.stream_names,
        frame_ms=config.frame_ms,
        history=read_json(experiment.model_folder / "history.json"),
        normalizer=config.score.normalizer,
        metrics=config.score.metrics,
        remarks=experiment.remarks,
        **config.text.options(config.score.normalizer),
    )
    folder = experiment.folder if experiment.decode_folder.name == "decode" else experiment.decode_folder
    results = write_results(folder, run)
    if folder == experiment.folder:
        sets = [options.train_set, options.valid_set] * experiment.trains
        write_card(experiment.model_folder, folder.name, sets, read_json(folder / "results.json"))
    return f"{results.rstrip()}\n\nThe report is {folder / 'report.html'}"
