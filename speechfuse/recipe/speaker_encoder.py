"""A small speaker encoder for a set's speakers: its key, its folder, and the utterances that it learns from."""

import logging
from dataclasses import asdict, dataclass
from pathlib import Path

from speechfuse.data.probe import Clip, load_clips
from speechfuse.errors import UserError
from speechfuse.files import atomic, remove, write_json
from speechfuse.keys import key_of, record_key, recorded_key
from speechfuse.recipe.outputs import locked

log = logging.getLogger(__name__)
_KEY_VERSION = 1  # raise it when the same plan comes to give another model
_SHORTEST_SECONDS = 0.3


@dataclass(frozen=True)
class Plan:
    epochs: int = 20
    width: int = 128
    seed: int = 0
    groups: int = 4  # Res2Net parts a layer's channels into this many


def _voices(source: Path, clips: list[Clip]) -> list[list[Clip]]:
    """Each speaker's utterances. It takes two: one to learn from, and one to validate on."""
    speakers: dict[str, list[Clip]] = {}
    for clip in clips:
        if clip.utterance.speaker and not clip.problem and clip.seconds >= _SHORTEST_SECONDS:
            speakers.setdefault(clip.utterance.speaker, []).append(clip)
    voices = [spoken for spoken in speakers.values() if len(spoken) > 1]
    if len(voices) < 2:
        raise UserError(
            f"{source / 'utt2spk'} must give two or more speakers who each have two or more sound utterances, "
            f"and gives {len(voices)}. Add the speakers, or choose another set."
        )
    if unused := len(clips) - sum(map(len, voices)):
        log.warning("%d utterances are left out: bad audio, too short, or their speaker has no other", unused)
    return voices


def _finished(out: Path, key: str) -> bool:
    if recorded_key(out) == key:
        log.info("%s is up to date", out)
        return True
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"{out} holds something other than this data's model with these options. Remove or rename it.")
    return False


def train_speaker_encoder(
    source: Path, out: Path, plan: Plan, device: str = "auto", dumpdir: Path | None = None, jobs: int = 1
) -> None:
    if plan.width % plan.groups or plan.seed < 0:
        raise UserError(f"--width must be a multiple of {plan.groups}, and --seed must be 0 or more.")
    voices = _voices(source, load_clips(source, dumpdir, jobs=jobs))
    key = key_of(_KEY_VERSION, asdict(plan), [[clip.digest for clip in spoken] for spoken in voices])
    if _finished(out := out.resolve(), key):
        return
    from speechfuse.recipe.speaker_training import fit

    work = out.with_name(f".{out.name}.training")
    with locked(work):
        network, history = fit(voices, plan, device, work / f"checkpoint_{key}.pt")
        if not _finished(out, key):  # something may have been put there meanwhile
            with atomic(out) as scratch:
                network.save(scratch)
                write_json(scratch / "history.json", history)
                record_key(scratch, key)
            log.info("wrote %s, from %d speakers", out, len(voices))
        remove(work)
