"""The table of metrics. It imports nothing heavy, so that a config can be checked against it."""

from typing import NamedTuple


class Metric(NamedTuple):
    label: str
    module: str  # in this package; its function of the metric's name takes a `Corpus` and a system, and gives a `Tally`
    higher_is_better: bool = False


METRICS = {
    "wer": Metric("WER", "error_rates"),
    "cer": Metric("CER", "error_rates"),
    "sa_wer": Metric("SA-WER", "error_rates"),
    "speaker_confusion": Metric("Speaker confusion", "error_rates"),
    "cpwer": Metric("cpWER", "error_rates"),
    "bleu": Metric("BLEU", "translation", higher_is_better=True),
    "chrf": Metric("chrF", "translation", higher_is_better=True),
    "accuracy": Metric("Accuracy", "classification", higher_is_better=True),
    "macro_f1": Metric("Macro-F1", "classification", higher_is_better=True),
}
TASK_METRICS = {"translation": ("bleu", "chrf"), "topic": ("accuracy", "macro_f1")}
