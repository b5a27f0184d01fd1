import itertools
import math

import pytest
import tiny
import torch

from speechfuse.device import Device
from speechfuse.model.alphabet import Alphabet, ctc_losses
from speechfuse.model.ctc import CtcModel, load_ctc
from speechfuse.model.description import StreamShape
from speechfuse.model.speech_llm import Example
from speechfuse.training.trainer import Phase, Trainer

CONFIG = tiny.config_for("unused", ctc={"width": 32, "dropout": 0})


def test_a_texts_score_sums_over_its_alignments():
    torch.manual_seed(0)
    alphabet, scores, chances = Alphabet(["ab"]), torch.randn(3, 3), {}
    for path in itertools.product(range(3), repeat=3):
        text = alphabet.best_path(torch.eye(3)[list(path)])
        chances[text] = chances.get(text, 0) + scores.softmax(-1)[range(3), path].prod().item()
    losses = ctc_losses([scores] * len(chances), [alphabet.answer(text) for text in chances], training=False)
    assert (-losses).exp().tolist() == pytest.approx(list(chances.values()), rel=1e-4)


def test_a_text_too_long_for_its_frames_is_impossible_and_is_ignored_in_training():
    assert [ctc_losses([torch.zeros(2, 2)], [[1, 1]], training).item() for training in (False, True)] == [math.inf, 0]


def test_scores_do_not_depend_on_the_batch_and_survive_saving(tmp_path):
    model = CtcModel(CONFIG, tiny.SHAPES, Alphabet(["a é"]), Device())
    model.save(tmp_path)
    loaded, batch = load_ctc(tmp_path, CONFIG, tiny.SHAPES, Device()), [e.speech for e in tiny.random_examples(6)]
    torch.testing.assert_close(loaded.scores(batch), [model.scores([speech])[0] for speech in batch])
    assert loaded.alphabet.letters == " aé"


def test_it_learns_to_spell_faster_than_one_letter_per_fused_frame(tmp_path):
    torch.manual_seed(0)
    alphabet, examples, texts = Alphabet(["abcd"]), [], []
    for letters in (torch.randperm(4)[:count] for count in torch.randint(2, 5, (340,))):
        frames = torch.eye(6)[letters].repeat_interleave(2, dim=0)  # 40 ms a letter, and 60 ms a fused frame
        texts.append("".join("abcd"[letter] for letter in letters))
        examples.append(Example([frames + 0.05 * torch.randn_like(frames)], [], alphabet.answer(texts[-1])))
    model = CtcModel(CONFIG, [StreamShape(6, 3)], alphabet, Device())
    train, valid = tiny.ListedExamples(examples[:300]), tiny.ListedExamples(examples[300:320])
    Trainer(model, Phase("ctc", 8, 1e-2), CONFIG.train, CONFIG.run).fit(train, valid, tmp_path / "checkpoint")
    assert [alphabet.best_path(scores) for scores in model.scores([e.speech for e in examples[320:]])] == texts[320:]
