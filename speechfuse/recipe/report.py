"""Stage 6: score the model beside the encoders' own decoders."""

from safetensors.numpy import load_file

from speechfuse.data.datadir import read_entries
from speechfuse.files import read_json
from speechfuse.recipe.experiment import Experiment
from speechfuse.recipe.extract import require_features
from speechfuse.scoring.results import DecodedSet, Run, write_results
from speechfuse.scoring.turns import is_labelled, without_labels


def decoded_set(experiment: Experiment, name: str) -> DecodedSet:
    folder, clips = experiment.decode_folder / name, experiment.clips(name)
    experiment.require(folder, experiment.test_key(name), stage=5)
    systems = {"speechfuse": read_entries(folder / "text")}
    systems |= {part: read_entries(folder / f"text.{part}") for part in experiment.parts}
    if any(is_labelled(clip.utterance.text) for clip in clips):
        systems["one_speaker"] = {key: f"0: {without_labels(text)}" for key, text in systems["speechfuse"].items()}
    for source in experiment.all_sources:
        if source.info.has_decoder:
            systems[source.system] = {
                clip.utterance.id: next(iter(source.texts(clip))) for clip in clips if clip.digest
            }
    shares = {key: weights.tolist() for key, weights in load_file(folder / "shares.safetensors").items()}
    utterances = [clip.utterance for clip in clips]
    return DecodedSet(name, utterances, systems, read_entries(folder / "guards"), shares, folder)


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
        **config.text.options(config.score.normalizer),
    )
    folder = experiment.folder if experiment.decode_folder.name == "decode" else experiment.decode_folder
    return f"{write_results(folder, run).rstrip()}\n\nThe report is {folder / 'report.html'}"
