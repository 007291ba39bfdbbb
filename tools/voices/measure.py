"""Print how distinct the shipped voices are and how hard they are to recognise, as a Markdown table."""

import argparse
import csv
from pathlib import Path

import kaldi_native_fbank as kaldi
import numpy as np
import onnxruntime
import parselmouth
import soundfile
from scipy.special import logsumexp
from sklearn.metrics import roc_curve
from sklearn.mixture import GaussianMixture

RATE_HZ = 16_000
CLIP = 5 * RATE_HZ
BACKGROUND_VOICES = 16  # Of each sex.
RELEVANCE = 16


def frames(extractor: kaldi.OnlineFbank | kaldi.OnlineMfcc, sound: np.ndarray) -> np.ndarray:
    extractor.accept_waveform(RATE_HZ, sound.tolist())
    extractor.input_finished()
    return np.array([extractor.get_frame(index) for index in range(extractor.num_frames_ready)])


def embed(network: onnxruntime.InferenceSession, sound: np.ndarray) -> np.ndarray:
    options = kaldi.FbankOptions()
    options.frame_opts.dither = 0
    options.mel_opts.num_bins = 80
    bands = frames(kaldi.OnlineFbank(options), sound)
    vector = network.run(None, {"feats": (bands - bands.mean(axis=0))[None]})[0][0]
    return vector / np.linalg.norm(vector)


def cepstra(sound: np.ndarray) -> np.ndarray:
    """19 mean-subtracted MFCCs of the frames within 30 dB of the loudest."""
    options = kaldi.MfccOptions()
    options.frame_opts.dither = 0
    options.num_ceps = 20
    values = frames(kaldi.OnlineMfcc(options), sound * 2**15)
    speech = values[values[:, 0] > values[:, 0].max() - np.log(1000), 1:].astype(np.float64)
    return speech - speech.mean(axis=0)


def gmm_scores(ubm: GaussianMixture, enrolments: list[np.ndarray], tests: list[np.ndarray]) -> np.ndarray:
    """Log-likelihood ratios [enrolment, test] of models with MAP-adapted means."""

    def likelihood(means: np.ndarray, test: np.ndarray) -> float:
        precisions = ubm.precisions_
        distances = test**2 @ precisions.T - 2 * test @ (means * precisions).T
        distances += (means**2 * precisions - np.log(precisions)).sum(axis=1)
        return logsumexp(np.log(ubm.weights_) - distances / 2, axis=1).mean()

    scores = []
    for enrolment in enrolments:
        shares = ubm.predict_proba(enrolment)
        means = (shares.T @ enrolment + RELEVANCE * ubm.means_) / (shares.sum(axis=0)[:, None] + RELEVANCE)
        scores.append([likelihood(means, test) for test in tests])
    return np.array(scores) - [likelihood(ubm.means_, test) for test in tests]


def equal_error_rate(scores: np.ndarray) -> float:
    """The diagonal holds the same-voice pairs."""
    false_alarms, hits, _ = roc_curve(np.eye(len(scores)).ravel(), scores.ravel(), drop_intermediate=False)
    return float(np.maximum(false_alarms, 1 - hits).min())


def median_pitch_hz(sound: np.ndarray) -> float:
    pitch = parselmouth.Sound(sound, RATE_HZ).to_pitch(0.02, 60, 450).selected_array["frequency"]
    return float(np.median(pitch[pitch > 0]))


def describe(
    voices: list[list[np.ndarray]], ubm: GaussianMixture, network: onnxruntime.InferenceSession
) -> dict[str, str]:
    pitches = [median_pitch_hz(np.concatenate(sessions)) for sessions in voices]
    first, second = (np.array([embed(network, voice[session]) for voice in voices]) for session in (0, 1))
    cosines = first @ second.T
    same, different = cosines.diagonal(), cosines[~np.eye(len(voices), dtype=bool)]
    unseen = voices[BACKGROUND_VOICES:]
    enrolments, tests = ([cepstra(voice[session][:CLIP]) for voice in unseen] for session in (0, 1))
    return {
        "Median pitch of a voice": f"{min(pitches):.0f} to {max(pitches):.0f} Hz",
        "Embedding cosine, same voice: mean, lowest": f"{same.mean():.2f}, {same.min():.2f}",
        "Embedding cosine, different voices: mean, highest": f"{different.mean():.2f}, {different.max():.2f}",
        "GMM-UBM equal error rate": f"{equal_error_rate(gmm_scores(ubm, enrolments, tests)):.1%}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", type=Path, help="a 3D-Speaker embedding network, as ONNX")
    parser.add_argument("--corpus", type=Path, default=Path(__file__).parents[2] / "listening" / "voices")
    args = parser.parse_args()
    sounds: dict[str, dict[str, list[np.ndarray]]] = {"f": {}, "m": {}}
    with (args.corpus / "manifest.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            sounds[row["sex"]].setdefault(row["speaker"], []).append(
                soundfile.read(args.corpus / row["path"])[0]
            )
    groups = [list(speakers.values()) for speakers in sounds.values()]
    background = [
        cepstra(sound) for voices in groups for voice in voices[:BACKGROUND_VOICES] for sound in voice
    ]
    ubm = GaussianMixture(32, covariance_type="diag", random_state=0).fit(np.concatenate(background))
    network = onnxruntime.InferenceSession(args.network)
    female, male = (describe(voices, ubm, network) for voices in groups)
    print("| Measure | Female | Male |\n|---|---|---|")
    for measure in female:
        print(f"| {measure} | {female[measure]} | {male[measure]} |")


if __name__ == "__main__":
    main()
