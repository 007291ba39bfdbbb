import numpy as np
import pytest

from engine.audio.check_sounds import HUGGINS_RATE, TONES_RATE, huggins_trial, tones


def noises(trial):
    assert trial.shape == (4 * HUGGINS_RATE, 2)
    return [trial[round(start * HUGGINS_RATE) :][:HUGGINS_RATE] for start in (0, 1.5, 3)]


@pytest.mark.parametrize("target", [1, 2, 3])
def test_only_the_target_has_its_ears_in_opposite_phase_and_only_around_600_hz(target):
    for number, noise in enumerate(noises(huggins_trial(target, np.random.default_rng(0))), 1):
        left, right = np.fft.rfft(noise, axis=0).T  # 1 Hz a bin

        def coherence(low, high, left=left, right=right):
            return (
                np.vdot(left[low:high], right[low:high]).real / np.vdot(left[low:high], left[low:high]).real
            )

        assert coherence(570, 630) == pytest.approx(-1 if number == target else 1, abs=0.1)
        assert coherence(100, 555) == pytest.approx(1, abs=0.02)
        assert coherence(645, 5000) == pytest.approx(1, abs=0.02)


def test_loudness_gives_no_noise_away_and_is_gentle():
    trial = huggins_trial(2, np.random.default_rng(1))
    levels = [20 * np.log10(noise.std(axis=0)) for noise in noises(trial)]
    assert np.ptp(levels) < 0.1
    assert np.max(levels) < -30
    assert np.abs(trial).max() < 0.2


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5])
def test_tones_can_be_counted_and_their_length_tells_nothing(count):
    sound = tones(count)
    loud = np.abs(sound).reshape(-1, TONES_RATE // 100).max(axis=1) > 0.02
    assert np.sum(np.diff(loud.astype(int)) == 1) == count
    assert len(sound) == 3 * TONES_RATE
