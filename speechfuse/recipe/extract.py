"""Stage 2: tune the encoders that ask for it, then run each frozen encoder over whatever the cache lacks."""

import logging
import shutil
from collections.abc import Sequence

from speechfuse.errors import UserError
from speechfuse.features.source import Job, Source
from speechfuse.recipe.experiment import Experiment
from speechfuse.recipe.outputs import locked, reuse
from speechfuse.recipe.text import normalizer
from speechfuse.scoring.turns import first_labels

log = logging.getLogger(__name__)


def _missing(experiment: Experiment, source: Source, sets: Sequence[str], decoded_sets: Sequence[str]) -> list[Job]:
    """What the model needs for `sets`, and the text of the encoder's decoder for `decoded_sets`."""
    config = experiment.config
    frame_sets = sets if source.name in config.stream_names else []
    text_sets = [*(sets if source.name in config.prompt.first_pass else []), *decoded_sets]
    frames_of, text_of = (
        [clip for name in names for clip in experiment.clips(name) if clip.digest] for names in (frame_sets, text_sets)
    )
    return source.missing(frames_of, text_of if text_of and source.info.has_decoder else [])


def require_features(
    experiment: Experiment, sets: Sequence[str], decoded_sets: Sequence[str] = (), sources: Sequence[Source] = ()
) -> None:
    """`sources` are by default the model's."""
    for source in sources or experiment.sources.values():
        if jobs := _missing(experiment, source, sets, decoded_sets):
            raise UserError(
                f"{experiment.options.dumpdir} lacks the output of {source.name} for {len(jobs)} utterances. "
                "Run stage 2 with the same options first."
            )
    for source in experiment.tuned_sources:
        experiment.require(source.tuned_folder, source.tuned_key, stage=2)
    _check_fit(experiment)


def _check_fit(experiment: Experiment) -> None:
    config, sources = experiment.config, experiment.sources
    for name in config.stream_names:
        sources[name].stack(config.frame_ms)
    if mute := [name for name in config.prompt.first_pass if name in sources and not sources[name].info.has_decoder]:
        raise UserError(f"the encoder {mute[0]} has no decoder of its own. Remove it from prompt.first_pass.")
    name = experiment.options.train_set
    labels = set(first_labels(clip.utterance.text for clip in experiment.clips(name)))
    if others := labels - {"0"}:
        raise UserError(f"a transcript of {name} begins with {min(others)}:. Number each one's speakers from 0.")
    if labels and config.decode.combine:
        raise UserError("decode.combine would lose the speakers' labels, which only the LLM writes. Set it to false.")


def _require_disk(experiment: Experiment, needed: int) -> None:
    dumpdir = experiment.options.dumpdir
    free = shutil.disk_usage(dumpdir).free
    statement = f"the cache needs {needed / 1e6:,.0f} MB more in {dumpdir}, which has {free / 1e6:,.0f} MB free"
    if needed > free:
        raise UserError(
            f"{statement}. Choose another --dumpdir, or pass --set run.cache=false to run the encoders during training."
        )
    log.info("%s", statement)


def _tune(experiment: Experiment, source: Source) -> None:
    """A trained model's own copy of the adapter comes first, so that it keeps the features that it was trained on."""
    copies = experiment.options.expdir.glob("*/model/encoders/*")
    with locked(source.tuned_folder.parent):
        if not reuse(source.tuned_folder, source.tuned_key, copies):
            experiment.refuse_leaks()
            from speechfuse.recipe.tune import tune

            tune(experiment, source)


def extract(experiment: Experiment) -> None:
    config, options = experiment.config, experiment.options
    sets = [options.train_set, options.valid_set, *options.test_sets]
    _check_fit(experiment)
    for lang in {clip.utterance.lang for name in sets for clip in experiment.clips(name)}:
        normalizer(config.text, lang)  # refuses now, not hours later

    def missing(source: Source) -> list[Job]:
        return _missing(experiment, source, sets, sets[1:] if source.name in config.voters else options.test_sets)

    work = {source: missing(source) for source in experiment.all_sources}
    for source, jobs in work.items():
        log.info("%s: %d utterances to encode", source.name, len(jobs))
    _require_disk(experiment, sum(source.bytes_needed(jobs) for source, jobs in work.items()))
    for source in experiment.tuned_sources:
        _tune(experiment, source)
    for source in work:
        source.text_cache.forget()  # two encoders may be layers of one model, and share its transcripts
        if work[source] and (jobs := missing(source)):
            source.extract(jobs)
            log.info("%s: encoded %d utterances", source.name, len(jobs))
