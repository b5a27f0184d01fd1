import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from speechfuse.cli import main
from speechfuse.corpora.merge import merged
from speechfuse.data.datadir import Audio, Utterance, read_datadir, write_datadir
from speechfuse.data.sameness import speaker_of

NAMES = st.sampled_from(["a", "A", "a-2", "b"])
SETS = st.tuples(st.booleans(), st.dictionaries(NAMES, st.tuples(NAMES, NAMES), min_size=1))


@given(st.lists(SETS, min_size=2, max_size=3))
def test_nothing_is_lost_or_confused_whatever_names_clash(drawn):
    sets = [
        [
            Utterance(name, Audio(f"{n}/{file}", 1, 2), f"{n} {name}", speaker, recording=file)
            if segmented
            else Utterance(name, Audio(f"{n}/{name}"), f"{n} {name}", speaker)
            for name, (speaker, file) in entries.items()
        ]
        for n, (segmented, entries) in enumerate(drawn)
    ]
    with tempfile.TemporaryDirectory() as folder:
        write_datadir(Path(folder, "out"), merged(sets)[0])
        after = {u.text: u for u in read_datadir(Path(folder, "out"))}
    before = [u for each in sets for u in each]
    assert {u.text: u.audio for u in before} == {text: u.audio for text, u in after.items()}
    assert all(after[u.text].id == u.id for u in sets[0])
    pairs = {(speaker_of(u) and (u.text[0], speaker_of(u)), speaker_of(after[u.text])) for u in before}
    assert len(pairs) == len({old for old, _ in pairs}) == len({new for _, new in pairs})
    assert all(bool(old) == bool(new) for old, new in pairs)


def test_the_command_keeps_the_optional_files_and_reports_what_it_renamed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    dutch = Utterance("u", Audio("sox a.sph -t wav -", 1, 2, True), "ja", "s", "nl", "yes", "talk", "r")
    write_datadir(tmp_path / "nl", [dutch])
    write_datadir(tmp_path / "en", [Utterance("u", Audio("b.wav"), "no", "s")])
    assert main(["merge", "nl", "en", "out"]) == 0
    assert read_datadir(tmp_path / "out") == [dutch, Utterance("u-2", Audio("b.wav"), "no", "s-2", recording="u")]
    printed = capsys.readouterr()
    assert "1 speaker(s) renamed: s to s-2" in printed.out and "en has utterances without a language" in printed.err
    assert main(["merge", "nl", "en", "out", "--same_speakers"]) == 0
    assert {u.speaker for u in read_datadir(tmp_path / "out")} == {"s"}
    assert main(["merge", "nl", "out", "again"]) == 0 and "the same audio" in capsys.readouterr().err
    assert [main(["merge", *each.split()]) for each in ("nl en", "nl nl new", "nl out out")] == [1, 1, 1]
    assert len(read_datadir(tmp_path / "en")) == 1
