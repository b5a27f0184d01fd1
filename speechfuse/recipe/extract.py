"""Stage 2: tune the encoders that ask for it, then run each frozen encoder over whatever the cache lacks."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import groupby

from speechfuse.data.index import Index, fact
from speechfuse.data.probe import Clip
from speechfuse.errors import UserError
from speechfuse.features.source import Shard, Source, text_id
from speechfuse.files import atomic
from speechfuse.keys import record_key, recorded_key
from speechfuse.recipe.experiment import Experiment
from speechfuse.recipe.fit import check_fit
from speechfuse.recipe.launching import run_array, run_training
from speechfuse.recipe.outputs import locked, reuse
from speechfuse.recipe.text import normalizer

log = logging.getLogger(__name__)


def _missing(experiment: Experiment, source: Source, sets: Sequence[str], decoded_sets: Sequence[str]) -> list[Shard]:
    """What the model needs for `sets`, and the text of the encoder's decoder for `decoded_sets`."""
    config = experiment.config
    frame_sets = sets if source.name in config.stream_names else []
    text_sets = [*(sets if source.name in config.prompt.first_pass else []), *decoded_sets]
    frames_of, text_of = (list(map(experiment.clips, dict.fromkeys(names))) for names in (frame_sets, text_sets))
    return source.missing(frames_of, text_of if text_of and source.info.has_decoder else [])


def require_features(
    experiment: Experiment, sets: Sequence[str], decoded_sets: Sequence[str] = (), sources: Sequence[Source] = ()
) -> None:
    """`sources` are by default the model's."""
    for source in sources or experiment.sources.values():
        if lacking := sum(map(len, _missing(experiment, source, sets, decoded_sets))):
            raise UserError(
                f"{experiment.options.dumpdir} lacks the output of {source.name} for {lacking} utterances. "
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


def _train_adapter(experiment: Experiment, source: Source) -> None:
    from speechfuse.recipe.tune import tune

    tune(experiment, source)


def _tune(experiment: Experiment, source: Source) -> None:
    """A trained model's own copy of the adapter comes first, so that it keeps the features that it was trained on."""
    copies, output = experiment.options.expdir.glob("*/model/encoders/*"), source.tuned_folder
    with locked(output.parent, wait=True):
        if reuse(output, source.tuned_key, copies):
            return
        if experiment.trains:
            experiment.refuse_leaks()
            work = partial(_train_adapter, experiment, source)
            run_training(experiment, f"encoder_{source.name}", work, output, source.tuned_key)
        elif experiment.origin and (adapter := experiment.origin.adapter(source.name, source.settings)):
            with atomic(output) as scratch:
                shutil.copytree(adapter, scratch)
                record_key(scratch, source.tuned_key)
        else:
            raise UserError(f"the pretrained model has no such tuned {source.name}. Train, or set its `tune` to null.")


def _plan(experiment: Experiment, sets: Sequence[str]) -> dict[Source, list[Shard]]:
    """Two encoders may be layers of one model. The first then makes the transcripts that they share."""
    options, work, planned = experiment.options, {}, set[tuple[str, str, str]]()
    for source in experiment.all_sources:
        voted = [options.valid_set] if source.name in experiment.config.voters else []
        shards = _missing(experiment, source, sets, [*voted, *options.test_sets])
        for shard in shards:
            for at, lack in enumerate(shard):
                if lack.text:
                    shard[at] = lack._replace(text=(key := (source.text_key, *text_id(lack.clip))) not in planned)
                    planned.add(key)
        work[source] = list(filter(None, ([lack for lack in shard if lack.frames or lack.text] for shard in shards)))
        log.info("%s: %d utterances to encode", source.name, sum(map(len, work[source])))
    return work


def _encode(share: Sequence[tuple[Source, Shard]]) -> None:
    for source, own in groupby(share, lambda item: item[0]):
        source.extract([shard for _, shard in own])


def _seconds(item: tuple[Source, Shard]) -> float:
    return sum(lack.clip.seconds for lack in item[1])


def _fill(experiment: Experiment, work: Mapping[Source, Sequence[Shard]]) -> None:
    options, groups = experiment.options, [[(source, shard) for shard in shards] for source, shards in work.items()]
    run_array(experiment, "extract", options.extract_cmd, options.nj, _encode, groups, _seconds)
    for source, shards in work.items():
        source.frame_cache.forget()
        source.text_cache.forget()
        if shards:
            log.info("%s: encoded %d utterances", source.name, sum(map(len, shards)))


def _ready_for_training(experiment: Experiment) -> None:
    """Make now the passes over a large set that training would begin with, while its GPUs waited."""
    if experiment.trains and isinstance(experiment.clips(experiment.options.train_set), Index):
        require_features(experiment, experiment.fitted_sets)
        experiment.refuse_leaks()
        if not experiment.config.llm_reads_ctc:
            from speechfuse.recipe.lessons import llm_lessons

            llm_lessons(experiment)


def _languages(clips: Sequence[Clip]) -> list[str]:
    return fact(clips, "languages", lambda: sorted({clip.utterance.lang for clip in clips}))


def extract(experiment: Experiment) -> None:
    sets = [*experiment.fitted_sets, *experiment.options.test_sets]
    check_fit(experiment)
    for remark in experiment.remarks:
        log.warning("%s", remark)
    for lang in {lang for name in sets for lang in _languages(experiment.clips(name))}:
        normalizer(experiment.config.text, lang)  # refuses now, not hours later
    work = _plan(experiment, sets)
    _require_disk(experiment, sum(source.bytes_needed(shards) for source, shards in work.items()))
    untuned = [each for each in experiment.tuned_sources if recorded_key(each.tuned_folder) != each.tuned_key]
    if untuned or any(work.values()):
        with experiment.claim():
            for source in untuned:
                _tune(experiment, source)
            _fill(experiment, work)
    experiment.record_use()
    _ready_for_training(experiment)
    if experiment.before:
        extract(experiment.before)
