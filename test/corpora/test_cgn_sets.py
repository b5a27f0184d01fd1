from itertools import combinations

import miniature

from speechfuse.cli import main
from speechfuse.data.datadir import read_datadir


def assert_apart(sets):
    assert list(sets) == ["test", "train", "valid"]
    for one, other in combinations(sets.values(), 2):
        assert not {u.speaker for u in one} & {u.speaker for u in other}
        assert not {u.audio.source for u in one} & {u.audio.source for u in other}


def test_the_miniatures_go_from_their_layouts_to_checked_sets(prepare, tmp_path, monkeypatch):
    result = prepare("cgn", miniature.write_cgn(tmp_path / "cgn"), "--lang", "nl-BE")
    assert [len(each) for each in result.sets.values()] == [6, 48, 6]
    assert_apart(result.sets)
    english = miniature.write_librispeech(tmp_path / "ls", ["train-clean-360", "test-clean"])
    assert len(prepare("librispeech", english, out=tmp_path / "en").kept) == 24
    monkeypatch.chdir(tmp_path)
    for name in result.sets:
        assert main(["conversations", "cut", f"out/{name}", f"out/{name}_multi", "--min_speakers", "2"]) == 0
        assert all(" 1: " in u.text for u in read_datadir(tmp_path / f"out/{name}_multi"))
    assert main(["merge", "out/train_multi", "en/train-clean-360", "both"]) == 0
    assert main(["check", "both", "out/valid_multi", "out/test_multi", "en/test-clean"]) == 0


def write(folder, casts):
    for number, cast in enumerate(casts):
        chunks = [(who, turn, turn + 0.5, f"zin {number} {turn}") for turn, who in enumerate(cast)]
        miniature.write_cgn_recording(folder, f"fv{number}", chunks)
    return folder


def test_a_few_speakers_are_still_kept_apart(prepare, tmp_path):
    assert_apart(prepare("cgn", write(tmp_path / "cgn", ["AA", "BB", "CC"] * 3)).sets)


def test_unknown_speakers_do_not_make_the_sets_share_known_ones(prepare, tmp_path):
    assert_apart(prepare("cgn", write(tmp_path / "cgn", [(f"V{n % 6}", "UNKNOWN") for n in range(18)])).sets)


def test_speakers_who_link_every_recording_are_refused(prepare, tmp_path):
    result = prepare("cgn", write(tmp_path / "cgn", [("A", f"V{n}") for n in range(10)]))
    assert "without a speaker in common" in result.error
