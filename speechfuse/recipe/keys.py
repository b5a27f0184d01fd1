"""What each trained output of an experiment depends on."""

from collections.abc import Mapping

from speechfuse import plugins
from speechfuse.config import Config
from speechfuse.features.source import Source
from speechfuse.keys import key_of
from speechfuse.model.fusion import FUSIONS

_FOR_THE_LLM = {"folds", "weight"}  # the settings in `ctc` that the CTC model itself does not depend on


class Keys:
    """`data` is the key of the training and validation sets, and `start` that of a model to start from."""

    def __init__(self, config: Config, sources: Mapping[str, Source], data: str, start: str = "") -> None:
        streams = [sources[name] for name in config.stream_names]
        ctc = key_of(
            [source.frames_key + " averaged" * source.settings.averaged for source in streams],
            config.key(include={"frame_ms", "normalize_features", "fusion", "ctc"}, exclude={"ctc": _FOR_THE_LLM}),
            plugins.source_key(config.fusion.kind, FUSIONS, "fusion"),
            config.train.seed,
            data,
        )
        use_of_ctc = config.key(include={"shorten": True, "prompt": {"first_pass"}, "ctc": _FOR_THE_LLM})
        projector = key_of(
            key_of(ctc, use_of_ctc) if config.llm_reads_ctc or (config.ctc and config.ctc.weight) else ctc,
            [sources[name].text_key for name in config.prompt.first_pass if name in sources],
            config.projector.key(),
            config.prompt.key(exclude={"first_pass"})
            if config.tasks[1:] or config.prompt.joined or config.prompt.turns
            else config.prompt.text,
            f"{config.llm.revision}{' in 4 bits' * config.llm.four_bit}",
            config.train.key(exclude={"epochs", "lr"}),
        )
        # What the lengths of the LLM's sequences depend on, where it does not read a CTC model.
        self.sequences = key_of(
            [source.frames_key for source in streams],
            [sources[name].text_key for name in config.prompt.first_pass if name in sources],
            config.key(include={"frame_ms", "prompt", "text"}),
            config.llm.revision,
        )
        tuned = {name: source.tuned_key for name, source in sources.items() if source.settings.tune}
        self.model = key_of(projector, config.key(include={"lora", "train"}), tuned, *filter(None, [start]))

        # The folders that stage 3 writes, in order.
        self.warm_starts = {"ctc": ctc} if config.ctc and config.train.epochs else {}
        self.warm_starts |= {
            name: key_of(ctc, name, config.fold_names) for name in config.fold_names if config.train.epochs
        }
        if config.train.projector_epochs and config.stream_names and not start:
            self.warm_starts["projector"] = projector
