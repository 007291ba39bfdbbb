"""A methods paragraph, written from the study's real settings."""

from engine.stats.wording import counted, fixed
from listening import __version__
from listening.models import Study, System
from listening.services.results.flow import flow
from listening.services.results.notices import shares_session
from listening.services.results.snapshot import Snapshot


def methods(snapshot: Snapshot) -> str:
    study = snapshot.study
    sentences = [
        f"The study was run with Earwitness {__version__}.",
        *_stimuli(snapshot),
        *_procedure(study),
        *_listeners(snapshot),
        *_systems(snapshot.systems),
        *_analysis(snapshot),
        *(f"{notice.label}. {notice.text}" for notice in snapshot.notices if not notice.first),
    ]
    first = [f"{notice.label.upper()}. {notice.text}" for notice in snapshot.notices if notice.first]
    return "\n\n".join([*first, " ".join(filter(None, sentences))]) + "\n"


def _stimuli(snapshot: Snapshot) -> list[str]:
    study = snapshot.study
    lineups = {trial.lineup for trial in snapshot.trials}
    sexes = [lineup.sex for lineup in lineups]
    kinds = {"f": "of women", "m": "of men", "": "of mixed or unknown sex"}
    makeup = _listed(
        [f"{counted(sexes.count(sex), 'lineup')} {words}" for sex, words in kinds.items() if sex in sexes]
    )
    conditions = []
    if study.channel == Study.Channel.TELEPHONE:
        conditions.append("passed through a simulated telephone channel (8 kHz, 300 to 3,400 Hz, mu-law)")
    if study.noise_snr_db is not None:
        conditions.append(f"mixed with pink noise at a speech-to-noise ratio of {study.noise_snr_db:g} dB")
    which = "All clips" if study.degrade == Study.Degrade.ALL else "Test clips, but not enrolment clips,"
    across = all(shares_session(trial) is False for trial in snapshot.trials if trial.in_set)
    return [
        f"From {study.corpus}, we drew {makeup or 'no lineup yet'} with "
        f"seed {study.seed}. A lineup had {study.enrolled_count} enrolled speakers and "
        f"{study.outsider_count} outsiders, with {counted(study.clips_per_speaker, 'test clip')} a speaker.",
        "Lineups shared no speaker." if len(lineups) > 1 else "",
        f"Enrolment clips lasted {study.enrol_seconds:g} s and test clips {study.test_seconds:g} s, at "
        f"{study.sample_rate / 1000:g} kHz and equal loudness (ITU-R BS.1770).",
        "Enrolment and test came from different recording sessions." if across and lineups else "",
        f"{which} were {_listed(conditions)}." if conditions else "",
    ]


def _procedure(study: Study) -> list[str]:
    steps = {
        "gave consent": study.consent_text.strip(),
        "passed a sound check": study.sound_check,
        "took a Huggins-pitch headphone check": study.headphone_check == Study.HeadphoneCheck.FLAG,
        "had to pass a Huggins-pitch headphone check": study.headphone_check == Study.HeadphoneCheck.SCREEN,
        "practised with feedback on other speakers": study.practice,
    }
    before = _listed([step for step, taken in steps.items() if taken])
    least, most = study.learning_min_plays, study.learning_max_plays
    learning = _times(most) if least == most else f"at least {_times(least)} and at most {_times(most)}"
    return [
        f"In a web browser, listeners first {before}." if before else "Listeners used a web browser.",
        f"They learnt the voices of one lineup by playing each {learning}." if least else "",
        f"They could {'' if study.voices_during_trials else 'not '}play the enrolled voices during trials.",
        f"They heard each test clip {'up to ' * (study.test_plays > 1)}{_times(study.test_plays)}, in an "
        "order shuffled for each listener and without feedback, and said whether the speaker was enrolled "
        f"and, if so, who it was{', and how sure they were on three levels' * study.ask_confidence}.",
        f"Among the trials came {counted(study.attention_checks, 'attention check')}."
        * bool(study.attention_checks),
    ]


def _listeners(snapshot: Snapshot) -> list[str]:
    study, counts = snapshot.study, flow(snapshot)
    rules = {
        "did not finish": study.exclude_incomplete,
        "failed an attention check": study.exclude_failed_attention and study.attention_checks,
        "failed the headphone check": study.exclude_failed_headphones
        and study.headphone_check != Study.HeadphoneCheck.OFF,
        "knew a voice": study.exclude_knew_voice and study.ask_familiarity,
    }
    declared = _listed([rule for rule, applies in rules.items() if applies], "or")
    reasons = ", ".join(f"{reason}: {count}" for reason, count in counts.reasons)
    source = "simulated" if snapshot.simulated else f"recruited through {_SOURCES[study.recruitment]}"
    return [
        f"Rules declared beforehand excluded listeners who {declared}." if declared else "",
        f"Listeners were {source}: {counts.started:,} started, {counts.screened_out:,} screened out, "
        f"{counts.finished:,} finished, {counts.excluded:,} excluded{f' ({reasons})' * bool(reasons)}, "
        f"and {counts.analysed:,} analysed.",
        f"Another {counts.withdrew:,} withdrew, and their data were deleted." * bool(counts.withdrew),
    ]


_SOURCES = {"open": "an open link", "personal": "personal links", "prolific": "Prolific", "sona": "SONA"}


def _systems(systems: list[System]) -> list[str]:
    """Systems whose thresholds were fixed in one way share the sentences that say how."""
    by_origin: dict[str, list[str]] = {}
    for system in systems:
        if system.threshold is not None:
            where = "scored outside Earwitness; " * (system.kind == System.OUTSIDE)
            described = f"{system} ({where}threshold {fixed(system.threshold, 3)})"
            by_origin.setdefault(system.threshold_origin.rstrip("."), []).append(described)
    sentences = [
        f"The same clips were scored by {_listed(names)}. "
        f"{'Each' if len(names) > 1 else 'This'} threshold was fixed as follows. {origin}."
        for origin, names in by_origin.items()
    ]
    unscored = _listed([system.name for system in systems if system.threshold is None])
    return [*sentences, f"Scores of {unscored} were lacking at the time of this export." * bool(unscored)]


def _analysis(snapshot: Snapshot) -> list[str]:
    measure = snapshot.study.get_primary_measure_display().lower()
    return [
        f"The primary comparison was {snapshot.primary} minus the listeners in {measure}."
        * bool(snapshot.primary),
        "Each lineup had equal weight, and missing answers were left out. The 95% intervals treat both "
        "listeners and speakers as samples: Wilson limits on an effective sample size, from the listener, "
        "speaker and residual variances, were combined for the difference with allowance for their "
        "correlation and for differences between lineups. That combination is Earwitness's own, and rests "
        "on its simulation of coverage.",
    ]


def _times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number} times")


def _listed(items: list[str], word: str = "and") -> str:
    return f" {word} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
