"""An experiment's trained model, transcribing clips whose features are cached."""

from collections.abc import Iterator, Sequence

from tqdm import tqdm

from speechfuse.data.batching import split_by_length
from speechfuse.data.probe import SILENT, Clip
from speechfuse.decoding.combination import Candidates
from speechfuse.decoding.guards import token_limit
from speechfuse.decoding.pool import llm_scores
from speechfuse.decoding.transcripts import Transcript, transcribe_batch
from speechfuse.device import choose_device
from speechfuse.model.ctc import load_ctc
from speechfuse.model.store import load_model, read_description
from speechfuse.model.tokens import Tokens
from speechfuse.recipe.candidates import Proposer
from speechfuse.recipe.experiment import Experiment
from speechfuse.recipe.hearing import hear
from speechfuse.recipe.inputs import Inputs


class Recognizer:
    def __init__(self, experiment: Experiment) -> None:
        self.config, self.sources, folder = experiment.config, experiment.sources, experiment.model_folder
        config, device = self.config, choose_device(self.config.run.device)
        self.model = load_model(folder, device, config.llm)
        self.ctc = load_ctc(folder / "ctc", config, self.model.shapes, device) if config.ctc else None
        self.tokens = Tokens(config, self.ctc.alphabet if self.ctc else None)
        self.rate = config.decode.max_tokens_per_second or read_description(folder).max_tokens_per_second
        self.proposer = Proposer(experiment, self.ctc) if config.decode.combine else None

    def transcribe(self, clips: Sequence[Clip]) -> dict[str, Transcript]:
        """With `decode.combine`, the transcripts carry candidates, among which the caller chooses."""
        settings = self.config.decode
        heard = hear(self.ctc, clips, self.config, self.sources, self.tokens) if self.ctc else {}
        inputs = Inputs(clips, self.config, self.sources, self.tokens, labelled=False, heard=heard)
        ids = [clip.utterance.id for clip in inputs.clips]
        limits = [
            int(min(token_limit(clip.seconds, self.rate), self.tokens.context - length))
            for clip, length in zip(inputs.clips, inputs.lengths, strict=True)
        ]
        sizes = [length + limit for length, limit in zip(inputs.lengths, limits, strict=True)]
        done: dict[str, Transcript] = {}
        for batch in self._batches("decoding", [settings.beam * size for size in sizes]):
            own = [limits[index] for index in batch]
            found = transcribe_batch(self.model, self.tokens, inputs.load(batch), own, settings)
            done.update(zip((ids[index] for index in batch), found, strict=True))
        if heard:
            done = {key: transcript.with_fallback(heard[key].text) for key, transcript in done.items()}
        if self.proposer:
            pools = self.proposer.propose(inputs.clips, {key: done[key].parts for key in ids})
            for key, pool in zip(ids, self._rescored(inputs, [pools[key] for key in ids]), strict=True):
                done[key] = done[key]._replace(candidates=pool)
        return done | {
            clip.utterance.id: Transcript("", {SILENT: "silence", "": "too_long"}.get(clip.problem, "bad_audio"))
            for clip in clips
            if clip.utterance.id in inputs.left_out
        }

    def _rescored(self, inputs: Inputs, pools: list[Candidates]) -> list[Candidates]:
        sizes = [
            sum(length + len(self.tokens.answer(text)) for text in pool.texts)
            for length, pool in zip(inputs.lengths, pools, strict=True)
        ]
        for batch in self._batches("rescoring", sizes):
            read = llm_scores(self.model, self.tokens, inputs.load(batch), [pools[index].texts for index in batch])
            for index, scores in zip(batch, read, strict=True):
                pools[index] = pools[index]._replace(scores={**pools[index].scores, **scores})
        return pools

    def _batches(self, work: str, sizes: Sequence[int]) -> Iterator[list[int]]:
        with tqdm(desc=work, total=len(sizes), unit="utt", disable=None) as progress:
            for batch in split_by_length(sizes, self.config.run.decode_batch_tokens, shortest=0.5):
                yield batch
                progress.update(len(batch))
