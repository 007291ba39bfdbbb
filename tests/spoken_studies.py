"""A small built study whose clips hold toy voices, so that real systems can score it."""

import io
from pathlib import PurePosixPath

import soundfile

from listening import storage
from listening.models import Clip
from tests.factories import make_clip, make_member, make_study
from tests.toy_voices import RATE, speech


def make_spoken_study(**settings):
    sizes = {"enrolled_count": 3, "outsider_count": 3, "calibration": 6, "state": "draft", "seed": 1}
    study = make_study(**sizes | settings)
    for pool in ["background", "cohort"] * 8:
        make_clip(make_member(study, pool), "development", 0.01)
    speakers = list(study.members.values_list("pk", flat=True))
    for clip in Clip.objects.filter(member__study=study):
        speak(clip, speech(speakers.index(clip.member_id), take=int(clip.role == "test")))
    return study


def speak(clip, samples):
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, format="WAV")
    clip.audio = storage.store("clips", file.getvalue(), ".wav")
    clip.sha256 = PurePosixPath(clip.audio.name).stem
    clip.save()
