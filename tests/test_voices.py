"""The synthetic corpus that the project ships."""

import csv
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import soundfile

from engine.audio.decode import read
from engine.audio.samples import speech_frames

ROOT = Path(__file__).parents[1]
VOICES = ROOT / "listening" / "voices"
GENERATOR = ROOT / "tools" / "voices"


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def manifest():
    return read_rows(VOICES / "manifest.csv")


@pytest.fixture(scope="module")
def recordings(manifest):
    return {row["path"]: read(VOICES / row["path"]) for row in manifest}


def test_46_voices_of_each_sex_have_two_sessions_each(manifest):
    assert list(manifest[0]) == ["path", "speaker", "session", "sex"]
    assert sorted((row["speaker"], row["sex"], row["session"]) for row in manifest) == [
        (f"synthetic-{sex}{number:02}", sex, session)
        for sex in "fm"
        for number in range(1, 47)
        for session in "ab"
    ]


def test_the_manifest_lists_every_recording_under_its_speaker(manifest):
    assert all(row["path"] == f"{row['speaker']}/{row['session']}.opus" for row in manifest)
    found = {path.relative_to(VOICES).as_posix() for path in VOICES.rglob("*.opus")}
    assert found == {row["path"] for row in manifest}


def test_the_folder_is_under_8_mb():
    assert sum(path.stat().st_size for path in VOICES.rglob("*") if path.is_file()) <= 8_000_000


def test_the_credit_says_that_the_voices_are_synthetic_and_names_the_model():
    credit = (VOICES / "CREDITS.txt").read_text(encoding="utf-8")
    assert all(word in credit for word in ("synthetic", "Kokoro", "Apache"))


def test_recordings_are_mono_opus_and_long_enough_for_two_clips(manifest):
    for row in manifest:
        info = soundfile.info(VOICES / row["path"])
        assert (info.subtype, info.channels, info.samplerate) == ("OPUS", 1, 16_000), row["path"]
        assert info.duration >= 10.5, row["path"]


def test_recordings_are_mostly_speech(recordings):
    assert [path for path, sound in recordings.items() if speech_frames(*sound).mean() < 0.7] == []


def test_recordings_are_audible_and_unclipped(recordings):
    for path, (samples, _) in recordings.items():
        assert samples.std() > 0.02 and np.abs(samples).max() < 0.99, path


def test_no_recording_is_a_copy_of_another(recordings):
    assert len({samples.tobytes() for samples, _ in recordings.values()}) == len(recordings)


def test_every_voice_has_a_recipe_of_its_own(manifest):
    recipes = read_rows(GENERATOR / "recipes.csv")
    assert {(row["speaker"], row["sex"]) for row in recipes} == {
        (row["speaker"], row["sex"]) for row in manifest
    }
    assert len({row["timbre"] for row in recipes}) == len(recipes)


def test_there_is_a_passage_for_every_recording_and_no_sentence_repeats(manifest):
    passages = (GENERATOR / "passages.txt").read_text(encoding="utf-8").splitlines()
    assert len(passages) == len(manifest)
    sentences = Counter(sentence for passage in passages for sentence in passage.rstrip(".").split(". "))
    assert max(sentences.values()) == 1
