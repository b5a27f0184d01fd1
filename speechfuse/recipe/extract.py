"""Stage 2: tune the encoders that ask for it, then run each frozen encoder over whatever the cache lacks."""

import logging
import shutil
from collections.abc import Sequence

from speechfuse.errors import UserError
from speechfuse.features.source import Job, Source
from speechfuse.files import atomic
from speechfuse.keys import record_key
from speechfuse.recipe.experiment import Experiment
from speechfuse.recipe.fit import check_fit
from speechfuse.recipe.outputs import locked, reuse
from speechfuse.recipe.text import normalizer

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
    check_fit(experiment)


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
        if reuse(source.tuned_folder, source.tuned_key, copies):
            return
        if experiment.trains:
            experiment.refuse_leaks()
            from speechfuse.recipe.tune import tune

            tune(experiment, source)
        elif experiment.origin and (adapter := experiment.origin.adapter(source.name, source.settings)):
            with atomic(source.tuned_folder) as scratch:
                shutil.copytree(adapter, scratch)
                record_key(scratch, source.tuned_key)
        else:
            raise UserError(f"the pretrained model has no such tuned {source.name}. Train, or set its `tune` to null.")


def extract(experiment: Experiment) -> None:
    config, options = experiment.config, experiment.options
    sets = [*experiment.fitted_sets, *options.test_sets]
    check_fit(experiment)
    for remark in experiment.remarks:
        log.warning("%s", remark)
    for lang in {clip.utterance.lang for name in sets for clip in experiment.clips(name)}:
        normalizer(config.text, lang)  # refuses now, not hours later

    def missing(source: Source) -> list[Job]:
        voted = [options.valid_set] if source.name in config.voters else []
        return _missing(experiment, source, sets, [*voted, *options.test_sets])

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
    if experiment.before:
        extract(experiment.before)
