"""Gathering each clip's candidate texts for combined decoding, with every score but the LLM's."""

from collections.abc import Mapping, Sequence

from torch import Tensor

from speechfuse.config import Config
from speechfuse.data.probe import Clip
from speechfuse.decoding.combination import Candidates, listed_scores
from speechfuse.decoding.ctc_search import likeliest_spellings
from speechfuse.decoding.ngram import Ngram
from speechfuse.decoding.pool import ctc_scores
from speechfuse.features.supply import Supply
from speechfuse.model.ctc import CtcModel
from speechfuse.recipe.hearing import ctc_outputs
from speechfuse.recipe.text import first_pass


class Proposer:
    def __init__(
        self, config: Config, sources: Mapping[str, Supply], ctc: CtcModel | None, ngrams: Mapping[str, int] | None
    ) -> None:
        self.config, self.sources, self.ctc = config, sources, ctc
        self.decoders = [source for name in config.voters if (source := sources[name]).info.has_decoder]
        self.ngram = Ngram(ngrams or {}, config.decode.ngram) if config.decode.ngram else None

    def propose(self, clips: Sequence[Clip], parts: Mapping[str, Mapping[str, str]]) -> dict[str, Candidates]:
        """`parts` has each clip's own texts of the LLM and the CTC model."""
        by_id = {clip.utterance.id: clip for clip in clips}
        if not self.ctc:
            return {key: self._pool(clip, parts[key]) for key, clip in by_id.items()}
        outputs = ctc_outputs(self.ctc, clips, self.config, self.sources)
        pools = {key: self._pool(by_id[key], parts[key], heard) for key, heard in outputs}
        return {key: pools[key] for key in by_id}

    def _pool(self, clip: Clip, parts: Mapping[str, str], heard: Tensor | None = None) -> Candidates:
        """`heard` are the CTC model's logits, if there is one."""
        config, ctc = self.config, self.ctc
        passes = {source.system: first_pass(config.text, source, clip) for source in self.decoders}
        texts = [*(text for listed in passes.values() for text in listed), *parts.values()]
        if ctc and heard is not None and config.decode.ctc_beam > 1:
            chances = heard.double().softmax(dim=-1).cpu().numpy()
            texts += map(ctc.alphabet.text, likeliest_spellings(chances, config.decode.ctc_beam))
        texts = list(dict.fromkeys(texts))
        scores = {name: listed_scores(texts, listed) for name, listed in passes.items()}
        if ctc and heard is not None:
            scores["ctc"] = ctc_scores(heard, ctc.alphabet, texts)
        if self.ngram:
            scores["ngram"] = list(map(self.ngram.score, texts))
        return Candidates(texts, scores, {name: next(iter(listed)) for name, listed in passes.items()} | dict(parts))
