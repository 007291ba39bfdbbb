"""A simulated recording session: a room, a microphone and some noise. It knows nothing of the voice."""

import numpy as np
from scipy.signal import butter, fftconvolve, firwin2, resample_poly, sosfilt
from synthesis import RATE_HZ

LEAD_S = 0.1
TAIL_S = 0.2
MIN_RECORDING_S = 10.55
DRIFT_PER_MILLE = 30


def record(speech: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    room, microphone, noise = rng.spawn(3)
    # Nobody sounds quite the same on another day, but a synthetic voice would.
    speech = resample_poly(speech, 1000, 1000 + rng.integers(-DRIFT_PER_MILLE, DRIFT_PER_MILLE + 1))
    lead = round(LEAD_S * RATE_HZ)
    tail = max(round(TAIL_S * RATE_HZ), round(MIN_RECORDING_S * RATE_HZ) - lead - len(speech))
    sound = _compressed(np.pad(speech, (lead, tail)), rng.uniform(1.3, 1.8))
    sound = fftconvolve(sound, _room_response(room))[: len(sound)]
    sound += _noise(len(sound), noise) * sound.std() * _amplitude(-rng.uniform(15, 35))
    sound = _through_microphone(sound, microphone)
    # The peak limit leaves room for the codec's overshoot.
    return sound * min(_amplitude(rng.uniform(-28, -23)) / sound.std(), 0.8 / np.abs(sound).max())


def _compressed(sound: np.ndarray, ratio: float) -> np.ndarray:
    """Evens out loud and soft syllables a little, as a recorder's level control does."""
    window = np.hanning(RATE_HZ // 10)
    power = fftconvolve(sound**2, window / window.sum(), "same")
    return sound * (power / sound.var() + 0.01) ** ((1 / ratio - 1) / 2)


def _amplitude(decibels: float) -> float:
    return 10 ** (decibels / 20)


def _room_response(rng: np.random.Generator) -> np.ndarray:
    """The direct sound, then a diffuse tail whose treble dies sooner, as in a furnished room."""
    reverberation_s = rng.uniform(0.2, 0.55)
    direct_to_reverberant_db = rng.uniform(3, 17)
    time = np.arange(round(reverberation_s * RATE_HZ)) / RATE_HZ
    diffuse = rng.standard_normal(len(time))
    bass = sosfilt(butter(1, 2000, fs=RATE_HZ, output="sos"), diffuse)
    decay = 1000 ** (-time / reverberation_s)
    response = (bass * decay + (diffuse - bass) * decay**1.6) * (time > rng.uniform(0.003, 0.008))
    response *= _amplitude(-direct_to_reverberant_db) / np.linalg.norm(response)
    response[0] = 1
    return response


def _noise(length: int, rng: np.random.Generator) -> np.ndarray:
    """Steady noise of unit power, from hiss to the rumble of ventilation."""
    slope = rng.uniform(0.2, 0.8)
    hertz = np.maximum(np.fft.rfftfreq(length, 1 / RATE_HZ), 100)
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(length)) / hertz**slope, length)
    return noise / noise.std()


def _through_microphone(sound: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A smooth, uneven frequency response with a bass roll-off."""
    hertz = [0, 250, 500, 1000, 2000, 3000, 4500, 6000, RATE_HZ / 2]
    gains_db = rng.uniform(-4, 4, len(hertz)) + rng.uniform(-3, 3) * np.linspace(-1, 1, len(hertz))
    response = firwin2(129, hertz, [_amplitude(gain) for gain in gains_db], fs=RATE_HZ)
    roll_off = butter(2, rng.uniform(50, 140), "highpass", fs=RATE_HZ, output="sos")
    return sosfilt(roll_off, fftconvolve(sound, response, "same"))
