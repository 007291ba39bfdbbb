"""What must be true before a study opens. Each finding says what to do about it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from engine.errors import InputError
from engine.lineups.design import across
from listening.models import Clip, Job, Pool, PoolMember, Recording, Study, System
from listening.services import drawing, recruitment, systems

Clips = dict[PoolMember, list[Clip]]

POWER_LISTENERS = 40


@dataclass(frozen=True)
class Finding:
    name: str
    level: Literal["error", "accepted", "note"]
    problem: str
    remedy: str

    @property
    def blocks(self) -> bool:
        return self.level == "error"


def check(study: Study) -> list[Finding]:
    """Errors first."""
    findings = [*_readiness(study), *pretrained_overlap(study), *_recruitment(study), *_notes(study)]
    if study.built:
        clips = _clips(study)
        for rule in (_corrections, _leaks, _shared_audio, _shared_sessions, _sex_balance, _unlike_outsiders):
            findings += rule(study, clips)
        findings += _one_lineup(study)
    return sorted(findings, key=lambda finding: ("error", "accepted", "note").index(finding.level))


def shares_sessions(study: Study) -> bool:
    return any(_shared_sessions(study, _clips(study)))


def _readiness(study: Study) -> Iterator[Finding]:
    if study.jobs.unfinished().filter(kind="build_study").exists():
        yield Finding("building", "error", "The study is being built.", "Wait for that job.")
    elif not study.built:
        try:
            if not study.keep_lineups:
                drawing.new_draw(study)
        except InputError as error:
            yield Finding("too_small", "error", str(error), "Change the settings or the corpus.")
        else:
            problem = (
                "The settings have changed since the clips were cut."
                if study.built_with
                else "There are no clips yet."
            )
            yield Finding("not_built", "error", problem, "Build the study.")
    if not study.systems.filter(primary=True).exists():
        yield Finding(
            "no_primary",
            "error",
            "No system is declared as the primary one.",
            "Mark one as primary, before there are results to choose by.",
        )
    for system in study.systems.filter(kind=System.OUTSIDE, threshold=None):
        yield Finding(
            "stale_scores",
            "error",
            f"The clips have changed since {system} scored them.",
            "Upload its scores again, or remove it.",
        )
    if failed := study.jobs.filter(state=Job.State.FAILED).exclude(kind="build_study").first():
        unscored = study.systems.filter(primary=True, threshold=None).exists()
        yield Finding(
            "failed_job",
            "error" if unscored else "note",
            f"A job has failed: {failed.message}",
            "Retry it, or change or remove its system.",
        )


def pretrained_overlap(study: Study) -> Iterator[Finding]:
    corpus = study.corpus
    known_as = f"{corpus.name} {corpus.credit} {corpus.licence}"
    if corpus.speakers.filter(label__regex=r"^id[01][0-9]{4}$").exists():
        known_as += " VoxCeleb"
    for system in study.systems.all():
        for name in systems.training_corpora(system):
            if _mentions(known_as, name) or _mentions(name, corpus.name):
                yield Finding(
                    "pretrained_overlap",
                    "accepted" if study.accept_pretrained_overlap else "error",
                    f"{system.name} was trained on {name}, which this corpus seems to be, so it may know "
                    "these speakers.",
                    "Use another model or corpus, or accept this in the settings; the results then say so.",
                )


def _recruitment(study: Study) -> Iterator[Finding]:
    for problem in recruitment.problems(study):
        yield Finding("recruitment", "error", problem, "It is under Recruitment in the settings.")


def _corrections(study: Study, clips: Clips) -> Iterator[Finding]:
    sessions = dict(Recording.objects.filter(speaker__memberships__study=study).values_list("pk", "session"))
    changed = [
        member
        for member, own in clips.items()
        if member.pool in (Pool.LINEUP, Pool.CALIBRATION)
        and (
            member.sex != member.speaker.sex
            or any(sessions.get(span["recording"]) != clip.session for clip in own for span in clip.spans)
        )
    ]
    if changed:
        yield Finding(
            "corrected",
            "error",
            f"The corpus was corrected after the build, for {_names(changed)}.",
            "Build the study again.",
        )


def _leaks(study: Study, clips: Clips) -> Iterator[Finding]:
    members = {member.speaker_id: member for member in clips}
    by_audio, by_label = defaultdict(set), defaultdict(set)
    for speaker, sha256 in Recording.objects.filter(speaker__memberships__study=study).values_list(
        "speaker", "sha256"
    ):
        by_audio[sha256].add(members[speaker])
    for member in clips:
        by_label[member.label].add(member)
    twins = [group for group in by_audio.values() if len(group) > 1]
    if twins:
        yield Finding(
            "duplicate_audio",
            "error",
            f"One audio file is filed under two speakers: {_names(set().union(*twins))}.",
            "Remove it from the corpus where it is wrong, and build again.",
        )
    groups = [*twins, *by_label.values()]
    leaked = [
        member
        for group in groups
        for member in group
        if member.pool == Pool.LINEUP and any(other.pool != Pool.LINEUP for other in group)
    ]
    if leaked:
        yield Finding(
            "leak",
            "error",
            "The data behind a background model, cohort, tagger, threshold or practice also holds "
            f"{_names(set(leaked))} of a lineup.",
            "Use development speakers who are in no lineup, and build again.",
        )


def _shared_audio(study: Study, clips: Clips) -> Iterator[Finding]:
    sharing = {
        member
        for member, enrol, test in _in_set_pairs(clips)
        for one in enrol.spans
        for other in test.spans
        if one["sha256"] == other["sha256"] and one["start"] < other["end"] and other["start"] < one["end"]
    }
    if sharing:
        yield Finding(
            "shared_audio",
            "error",
            f"Enrolment and test share audio for {_names(sharing)}.",
            "Reject those test clips.",
        )


def _shared_sessions(study: Study, clips: Clips) -> Iterator[Finding]:
    sharing = {
        member for member, enrol, test in _in_set_pairs(clips) if not across(enrol.session, test.session)
    }
    if sharing:
        yield Finding(
            "shared_sessions",
            "accepted" if study.accept_shared_sessions else "error",
            "Enrolment and test come from one recording session, or from unknown ones, for "
            f"{_names(sharing)}. The room and microphone can then give a speaker away.",
            "Use speakers with two recording sessions, or accept this in the settings; the results then "
            "say so.",
        )


def _sex_balance(study: Study, clips: Clips) -> Iterator[Finding]:
    for lineup in study.lineups.counted():
        trials = lineup.trials.values_list("truth", "clip__member__speaker__sex")
        enrolled = Counter(sex for truth, sex in trials if truth)
        outsiders = Counter(sex for truth, sex in trials if not truth)
        if _shares(enrolled) != _shares(outsiders):
            yield Finding(
                "sex_balance",
                "error",
                f"In lineup {lineup.number}, enrolled speakers and outsiders differ in sex balance.",
                "Build the study again, without keeping the lineups.",
            )
        elif enrolled[""]:
            yield Finding(
                "sex_unknown",
                "note",
                f"The sex of speakers in lineup {lineup.number} is unknown, so its balance cannot be "
                "checked.",
                "Enter it in the corpus, and build again.",
            )


def _unlike_outsiders(study: Study, clips: Clips) -> Iterator[Finding]:
    draw = drawing.present_draw(study)
    enrolled, outsiders = (
        min(draw.design.fitness(place.speaker) for place in draw.pool("lineup") if place.enrolled == side)
        for side in (True, False)
    )
    if outsiders < enrolled:
        yield Finding(
            "unlike_outsiders",
            "note",
            "Some outsiders have too little speech, or too few recording sessions, to have been enrolled, "
            "so chance alone did not decide who is.",
            "Listen for anything but the voice that sets them apart.",
        )


def _one_lineup(study: Study) -> Iterator[Finding]:
    if study.lineups.counted().count() == 1:
        from listening.services.planning import power_of

        power = power_of(1, POWER_LISTENERS, study.enrolled_count, study.outsider_count, gap=0.1)
        yield Finding(
            "one_lineup",
            "note",
            f"With one lineup, a true gap of 10 points is found in about {power:.0%} of studies with "
            f"{POWER_LISTENERS} listeners, and the result holds only for these enrolled speakers.",
            "More lineups add power; more listeners hardly do.",
        )


def _notes(study: Study) -> Iterator[Finding]:
    if study.synthetic_voices:
        yield Finding(
            "synthetic", "note", "The voices are synthetic.", "Use real speech for results about people."
        )
    if study.development_corpus:
        yield Finding(
            "second_corpus",
            "note",
            f"Systems are trained and calibrated on another corpus, {study.development_corpus}; the results "
            "say so.",
            "The closer its language and recording, the fairer to them.",
        )
    if not study.consent_text.strip():
        yield Finding(
            "no_consent",
            "note",
            "There is no consent step.",
            "Add your consent text in the settings, unless consent is taken elsewhere.",
        )


def _clips(study: Study) -> Clips:
    found = defaultdict(list)
    for clip in Clip.objects.filter(member__study=study).select_related("member__speaker"):
        found[clip.member].append(clip)
    return found


def _in_set_pairs(clips: Clips) -> Iterator[tuple[PoolMember, Clip, Clip]]:
    for member, own in clips.items():
        if member.pool == Pool.LINEUP:
            for enrol in (clip for clip in own if clip.role == Clip.Role.ENROL):
                yield from ((member, enrol, clip) for clip in own if clip.role == Clip.Role.TEST)


def _shares(counts: Counter[str]) -> dict[str, Fraction]:
    return {sex: Fraction(count, counts.total()) for sex, count in counts.items()}


def _mentions(text: str, name: str) -> bool:
    """By letters alone, so that "VoxCeleb2" and "vox_celeb" meet."""
    text, name = (re.sub(r"[\W\d_]", "", each.casefold()) for each in (text, name))
    return len(name) >= 3 and name in text


def _names(members: Iterable[PoolMember], most: int = 4) -> str:
    labels = sorted(member.label for member in members)
    more = f" and {len(labels) - most} more" if len(labels) > most else ""
    return f"speaker{'s' * (len(labels) > 1)} {', '.join(labels[:most])}{more}"
