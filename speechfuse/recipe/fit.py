"""Checking, before any long work, that the config, the encoders and the data fit together."""

from collections.abc import Sequence

from speechfuse.data.index import fact
from speechfuse.data.probe import Clip
from speechfuse.errors import UserError, some
from speechfuse.features.supply import stream_shapes
from speechfuse.recipe.experiment import Experiment
from speechfuse.scoring.turns import first_labels


def _check_encoders(experiment: Experiment) -> None:
    config, sources, origin = experiment.config, experiment.sources, experiment.origin
    shapes = stream_shapes(config, sources)
    if mute := [name for name in config.prompt.first_pass if name in sources and not sources[name].info.has_decoder]:
        raise UserError(f"the encoder {mute[0]} has no decoder of its own. Remove it from prompt.first_pass.")
    for name, new, old in zip(
        config.stream_names, shapes, origin.description.streams if origin else shapes, strict=True
    ):
        if new != old:
            raise UserError(
                f"the encoder {name} gives {new.stack} frames of width {new.width} per vector, but the pretrained "
                f"model takes {old.stack} of width {old.width}. Choose an encoder of the same size."
            )


def _has_answers(clips: Sequence[Clip], task: str) -> bool:
    return fact(clips, ["has", task], lambda: any(getattr(clip.utterance, task) for clip in clips))


def _check_training_data(experiment: Experiment) -> None:
    config, name = experiment.config, experiment.options.train_set
    clips = experiment.clips(name)
    labels = set(fact(clips, "first labels", lambda: sorted(set(first_labels(c.utterance.text for c in clips)))))
    if others := labels - {"0"}:
        raise UserError(f"a transcript of {name} begins with {min(others)}:. Number each one's speakers from 0.")
    if labels and config.decode.combine:
        raise UserError("decode.combine would lose the speakers' labels, which only the LLM writes. Set it to false.")
    if config.prompt.turns and not labels:
        raise UserError(f"prompt.turns is for transcripts with speakers' labels, and {name} has none. Set it to false.")
    for task in config.tasks[1:]:
        if not _has_answers(clips, task):
            raise UserError(f"{name} has no file `{task}` to learn from. Add one, or set prompt.{task} to null.")
    topics = fact(clips, "topics", lambda: sorted({c.utterance.topic for c in clips})) if config.prompt.topic else []
    if unknown := set(topics) - {"", *config.prompt.topics}:
        raise UserError(f"prompt.topics lacks these labels of {name}: {some(sorted(unknown), 30)}. Add them.")


def check_fit(experiment: Experiment) -> None:
    _check_encoders(experiment)
    if experiment.trains:
        _check_training_data(experiment)
