import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import listening.models.session
import listening.models.study


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Clip",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("enrol", "Enrol"), ("test", "Test"), ("development", "Development")],
                        max_length=12,
                    ),
                ),
                ("audio", models.FileField(max_length=200, upload_to="")),
                ("sha256", models.CharField(max_length=64)),
                ("seconds", models.FloatField()),
                ("gain_db", models.FloatField()),
                ("session", models.CharField(blank=True, max_length=200, verbose_name="recording session")),
                ("spans", models.JSONField(default=list)),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Lineup",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveSmallIntegerField()),
                ("sex", models.CharField(blank=True, choices=[("f", "female"), ("m", "male")], max_length=1)),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="ListeningSession",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "token",
                    models.CharField(default=listening.models.study.new_token, max_length=32, unique=True),
                ),
                ("label", models.CharField(default=listening.models.session.new_label, max_length=40)),
                ("participant_id", models.CharField(blank=True, max_length=200)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("active", "under way"),
                            ("finished", "finished"),
                            ("screened_out", "screened out"),
                        ],
                        default="active",
                        max_length=15,
                    ),
                ),
                ("preview", models.BooleanField(default=False)),
                ("simulated", models.BooleanField(default=False)),
                ("device", models.JSONField(default=dict)),
                ("consented_at", models.DateTimeField(null=True)),
                ("consent_version", models.CharField(blank=True, max_length=64)),
                ("headphones_passed", models.BooleanField(null=True)),
                ("attention_failures", models.PositiveSmallIntegerField(default=0)),
                ("knew_voice", models.BooleanField(null=True)),
                ("voice_order", models.JSONField(default=list)),
                ("learning_plays", models.JSONField(default=list)),
                ("learning_interrupted_plays", models.PositiveSmallIntegerField(default=0)),
                (
                    "excluded_by_hand",
                    models.CharField(
                        blank=True,
                        help_text="Leave empty to include. Excluded answers stay in the export, marked with this reason.",
                        max_length=300,
                        verbose_name="reason to exclude",
                    ),
                ),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "lineup",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="sessions",
                        to="listening.lineup",
                    ),
                ),
            ],
            options={
                "verbose_name": "listener",
            },
        ),
        migrations.CreateModel(
            name="LoginAttempt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("counter", models.CharField(db_index=True, max_length=64)),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="PoolMember",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "pool",
                    models.CharField(
                        choices=[
                            ("lineup", "Lineup"),
                            ("background", "Background"),
                            ("cohort", "Cohort"),
                            ("calibration", "Calibration"),
                            ("practice", "Practice"),
                        ],
                        max_length=12,
                    ),
                ),
                ("label", models.CharField(max_length=200)),
                ("sex", models.CharField(blank=True, choices=[("f", "female"), ("m", "male")], max_length=1)),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, unique=True)),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="CheckSound",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(choices=[("tones", "Tones"), ("huggins", "Huggins")], max_length=10),
                ),
                ("answer", models.PositiveSmallIntegerField()),
                ("variant", models.PositiveSmallIntegerField()),
                ("audio", models.FileField(max_length=200, upload_to="")),
                ("seconds", models.FloatField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("kind", "answer", "variant"), name="one_check_sound_a_variant"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Corpus",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, unique=True)),
                ("synthetic", models.BooleanField(default=False, verbose_name="synthetic voices")),
                ("licence", models.TextField(blank=True)),
                ("credit", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "owners",
                    models.ManyToManyField(blank=True, related_name="corpora", to=settings.AUTH_USER_MODEL),
                ),
            ],
            options={
                "verbose_name_plural": "corpora",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Enrolment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "clip",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="enrolment",
                        to="listening.clip",
                    ),
                ),
                (
                    "lineup",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="enrolments",
                        to="listening.lineup",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=40)),
                ("title", models.CharField(max_length=300)),
                ("arguments", models.JSONField(default=dict)),
                ("time_limit", models.DurationField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("attempt", models.PositiveIntegerField(default=0)),
                ("attempts_left", models.PositiveSmallIntegerField()),
                ("worker", models.CharField(blank=True, max_length=200)),
                ("progress", models.FloatField(default=0)),
                ("message", models.TextField(blank=True)),
                ("result", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("published_at", models.DateTimeField(null=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("lease_until", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("after", models.ManyToManyField(related_name="followers", to="listening.job")),
                (
                    "corpus",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="jobs",
                        to="listening.corpus",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="jobs",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Benchmark",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("settings", models.JSONField()),
                ("model", models.CharField(blank=True, max_length=500, verbose_name="embedding model")),
                ("inventory", models.JSONField(null=True)),
                ("report", models.JSONField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="started")),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "corpus",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="benchmarks",
                        to="listening.corpus",
                    ),
                ),
                ("jobs", models.ManyToManyField(related_name="benchmarks", to="listening.job")),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Progress",
            fields=[
                (
                    "session",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="progress",
                        serialize=False,
                        to="listening.listeningsession",
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0)),
                ("position", models.PositiveSmallIntegerField(default=0)),
                ("seen_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("plays", models.JSONField(default=dict)),
                ("notes", models.JSONField(default=dict)),
                ("script", models.JSONField()),
            ],
            options={
                "verbose_name_plural": "progress",
            },
        ),
        migrations.AddField(
            model_name="clip",
            name="member",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="clips", to="listening.poolmember"
            ),
        ),
        migrations.CreateModel(
            name="Speaker",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("label", models.CharField(max_length=200)),
                ("sex", models.CharField(blank=True, choices=[("f", "female"), ("m", "male")], max_length=1)),
                (
                    "corpus",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="speakers",
                        to="listening.corpus",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Recording",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("session", models.CharField(blank=True, max_length=200, verbose_name="recording session")),
                ("source", models.TextField(help_text="Where it was in the imported folder.")),
                ("audio", models.FileField(max_length=200, upload_to="")),
                ("sha256", models.CharField(db_index=True, max_length=64)),
                ("origin", models.CharField(blank=True, editable=False, max_length=64)),
                ("rate", models.PositiveIntegerField()),
                ("seconds", models.FloatField()),
                ("speech_seconds", models.FloatField()),
                (
                    "speaker",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="recordings",
                        to="listening.speaker",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="poolmember",
            name="speaker",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="memberships",
                to="listening.speaker",
            ),
        ),
        migrations.CreateModel(
            name="Study",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "enrolled_count",
                    models.PositiveSmallIntegerField(
                        default=10,
                        help_text="The voices to learn.",
                        validators=[
                            django.core.validators.MinValueValidator(2),
                            django.core.validators.MaxValueValidator(30),
                        ],
                        verbose_name="enrolled speakers",
                    ),
                ),
                (
                    "outsider_count",
                    models.PositiveSmallIntegerField(
                        default=10,
                        help_text="Speakers heard only in trials.",
                        validators=[
                            django.core.validators.MinValueValidator(2),
                            django.core.validators.MaxValueValidator(60),
                        ],
                        verbose_name="outsiders",
                    ),
                ),
                (
                    "enrol_seconds",
                    models.FloatField(
                        default=5,
                        help_text="Seconds.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(30),
                        ],
                        verbose_name="enrolment length",
                    ),
                ),
                (
                    "test_seconds",
                    models.FloatField(
                        default=5,
                        help_text="Seconds.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(30),
                        ],
                        verbose_name="test length",
                    ),
                ),
                (
                    "clips_per_speaker",
                    models.PositiveSmallIntegerField(
                        default=1,
                        help_text="With more than one, outsiders start to sound familiar.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(5),
                        ],
                        verbose_name="test clips a speaker",
                    ),
                ),
                (
                    "lineup_count",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        help_text="Leave empty for as many as the corpus allows, up to 4. Lineups share no speaker, and more of them add far more power than more listeners do.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(16),
                        ],
                        verbose_name="lineups",
                    ),
                ),
                (
                    "lineup_sex",
                    models.CharField(
                        choices=[
                            ("single", "One sex a lineup, where the corpus allows"),
                            ("f", "Women only"),
                            ("m", "Men only"),
                            ("mixed", "Both, balanced between enrolled speakers and outsiders"),
                        ],
                        default="single",
                        help_text="Enrolled speakers and outsiders always match, so that sex gives nothing away.",
                        max_length=10,
                        verbose_name="sex",
                    ),
                ),
                (
                    "channel",
                    models.CharField(
                        choices=[
                            ("recorded", "As recorded"),
                            ("telephone", "Telephone (8 kHz, 300 to 3,400 Hz, mu-law)"),
                        ],
                        default="recorded",
                        max_length=10,
                    ),
                ),
                (
                    "noise_snr_db",
                    models.FloatField(
                        blank=True,
                        help_text="The speech-to-noise ratio in dB of added pink noise. Leave empty for none.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(-10),
                            django.core.validators.MaxValueValidator(60),
                        ],
                        verbose_name="noise",
                    ),
                ),
                (
                    "degrade",
                    models.CharField(
                        choices=[("all", "All clips"), ("test", "Test clips only")],
                        default="all",
                        help_text="With test clips only, voices are learnt as recorded and tested under the condition.",
                        max_length=10,
                        verbose_name="telephone and noise apply to",
                    ),
                ),
                (
                    "sample_rate",
                    models.PositiveIntegerField(
                        choices=[
                            (16000, "16 kHz"),
                            (24000, "24 kHz"),
                            (44100, "44.1 kHz"),
                            (48000, "48 kHz"),
                        ],
                        default=16000,
                        help_text="Of every clip. Systems use nothing above 8 kHz, so a higher rate favours listeners.",
                    ),
                ),
                (
                    "language",
                    models.CharField(
                        choices=[("en", "English"), ("de", "German (model-translated)")],
                        default="en",
                        help_text="Of the listener's pages. Write your own texts and questions in it too.",
                        max_length=10,
                    ),
                ),
                (
                    "consent_text",
                    models.TextField(
                        blank=True, help_text="Plain text, shown first. Leave empty for no consent step."
                    ),
                ),
                (
                    "instructions_text",
                    models.TextField(
                        blank=True,
                        help_text="Plain text, shown below the standard instructions.",
                        verbose_name="extra instructions",
                    ),
                ),
                (
                    "debrief_text",
                    models.TextField(
                        blank=True, help_text="Plain text, shown after the trials. Leave empty for none."
                    ),
                ),
                (
                    "sound_check",
                    models.BooleanField(
                        default=True, help_text="Set the volume and show that sound is heard."
                    ),
                ),
                (
                    "headphone_check",
                    models.CharField(
                        choices=[
                            ("off", "Off"),
                            ("flag", "Flag those who fail"),
                            ("screen", "Screen out those who fail"),
                        ],
                        default="flag",
                        help_text="The Huggins-pitch test. It passes about 80% of headphone users and 20% of loudspeaker users, so screening out turns some good listeners away.",
                        max_length=10,
                    ),
                ),
                (
                    "practice",
                    models.BooleanField(
                        default=True, help_text="A few trials with feedback, on other speakers."
                    ),
                ),
                (
                    "learning_min_plays",
                    models.PositiveSmallIntegerField(
                        default=1,
                        help_text="Of each voice. 0 skips learning, and needs the voices playable during trials.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(10),
                        ],
                        verbose_name="least plays while learning",
                    ),
                ),
                (
                    "learning_max_plays",
                    models.PositiveSmallIntegerField(
                        default=2,
                        help_text="Of each voice. Unlimited study time would be a hidden variable.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10),
                        ],
                        verbose_name="most plays while learning",
                    ),
                ),
                (
                    "voices_during_trials",
                    models.BooleanField(
                        default=False,
                        help_text="Off tests memory. On tests perception, as a machine's task does.",
                        verbose_name="enrolled voices playable during trials",
                    ),
                ),
                (
                    "test_plays",
                    models.PositiveSmallIntegerField(
                        default=1,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10),
                        ],
                        verbose_name="plays of a test clip",
                    ),
                ),
                (
                    "ask_confidence",
                    models.BooleanField(
                        default=True,
                        help_text="Three levels, which give each listener an ROC curve.",
                        verbose_name="ask how sure",
                    ),
                ),
                (
                    "attention_checks",
                    models.PositiveSmallIntegerField(
                        default=2,
                        help_text="Placed among the trials, and not counted as trials.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(6),
                        ],
                    ),
                ),
                (
                    "ask_familiarity",
                    models.BooleanField(default=True, verbose_name="ask whether they knew a voice"),
                ),
                (
                    "show_result",
                    models.BooleanField(
                        default=False,
                        help_text="A result can reach the next listener.",
                        verbose_name="show listeners their result",
                    ),
                ),
                (
                    "recruitment",
                    models.CharField(
                        choices=[
                            ("open", "An open link"),
                            ("personal", "Personal links"),
                            ("prolific", "Prolific"),
                            ("sona", "SONA"),
                        ],
                        default="open",
                        max_length=10,
                    ),
                ),
                (
                    "id_parameter",
                    models.SlugField(
                        blank=True,
                        db_index=False,
                        help_text="The URL parameter that holds the participant id. Leave empty for the site's usual one.",
                    ),
                ),
                (
                    "completion_code",
                    models.CharField(
                        blank=True, help_text="Given out only once the last answer is stored.", max_length=100
                    ),
                ),
                (
                    "finished_url",
                    models.CharField(
                        blank=True,
                        help_text="{id} stands for the participant id.",
                        max_length=500,
                        validators=[django.core.validators.URLValidator(schemes=["http", "https"])],
                        verbose_name="return URL when finished",
                    ),
                ),
                (
                    "no_consent_url",
                    models.CharField(
                        blank=True,
                        max_length=500,
                        validators=[django.core.validators.URLValidator(schemes=["http", "https"])],
                        verbose_name="return URL without consent",
                    ),
                ),
                (
                    "screened_out_url",
                    models.CharField(
                        blank=True,
                        max_length=500,
                        validators=[django.core.validators.URLValidator(schemes=["http", "https"])],
                        verbose_name="return URL when screened out",
                    ),
                ),
                (
                    "target_listeners",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Once this many have finished, newcomers are turned away and those under way finish.",
                        null=True,
                    ),
                ),
                (
                    "primary_measure",
                    models.CharField(
                        choices=[
                            ("in_out_accuracy", "In/out accuracy"),
                            ("open_set_accuracy", "Open-set accuracy"),
                        ],
                        default="in_out_accuracy",
                        help_text="Open-set accuracy also asks for the right name.",
                        max_length=20,
                    ),
                ),
                (
                    "exclude_incomplete",
                    models.BooleanField(default=True, verbose_name="exclude listeners who did not finish"),
                ),
                (
                    "exclude_failed_attention",
                    models.BooleanField(
                        default=True, verbose_name="exclude those who fail an attention check"
                    ),
                ),
                (
                    "exclude_failed_headphones",
                    models.BooleanField(
                        default=False, verbose_name="exclude those who fail the headphone check"
                    ),
                ),
                (
                    "exclude_knew_voice",
                    models.BooleanField(default=True, verbose_name="exclude those who knew a voice"),
                ),
                (
                    "accept_shared_sessions",
                    models.BooleanField(
                        default=False,
                        help_text="The room and microphone can then give a speaker away. Results will say so.",
                        verbose_name="accept shared or unknown recording sessions",
                    ),
                ),
                (
                    "accept_pretrained_overlap",
                    models.BooleanField(
                        default=False,
                        help_text="The system may already know these speakers. Results will say so.",
                        verbose_name="accept a system trained on this corpus",
                    ),
                ),
                (
                    "title",
                    models.CharField(
                        help_text="For you and your colleagues. Listeners never see it.", max_length=200
                    ),
                ),
                (
                    "seed",
                    models.PositiveIntegerField(
                        default=listening.models.study.new_seed,
                        help_text="The same seed draws the same lineups.",
                    ),
                ),
                (
                    "keep_lineups",
                    models.BooleanField(
                        default=False,
                        help_text="Building again keeps the present speakers and stretches of speech.",
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[("draft", "Draft"), ("open", "Open"), ("closed", "Closed")],
                        default="draft",
                        editable=False,
                        max_length=10,
                    ),
                ),
                (
                    "token",
                    models.CharField(
                        default=listening.models.study.new_token, editable=False, max_length=32, unique=True
                    ),
                ),
                ("simulated", models.BooleanField(default=False, editable=False)),
                ("demo_of", models.TextField(blank=True, editable=False)),
                ("build_number", models.PositiveIntegerField(default=0, editable=False)),
                ("built_with", models.JSONField(default=dict, editable=False)),
                ("rejected_spans", models.JSONField(default=list, editable=False)),
                ("frozen_design", models.JSONField(default=dict, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("opened_at", models.DateTimeField(editable=False, null=True)),
                ("closed_at", models.DateTimeField(editable=False, null=True)),
                ("reopenings", models.JSONField(default=list, editable=False)),
                (
                    "corpus",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="studies",
                        to="listening.corpus",
                    ),
                ),
                (
                    "development_corpus",
                    models.ForeignKey(
                        blank=True,
                        help_text="A second corpus for the background, cohort, calibration and practice speakers, if the first has enough only for the lineups.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="developed_studies",
                        to="listening.corpus",
                    ),
                ),
                (
                    "owners",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Who can see and run it.",
                        related_name="studies",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "studies",
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="Question",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.SlugField(
                        db_index=False,
                        help_text="Its name in the export.",
                        max_length=40,
                        verbose_name="column name",
                    ),
                ),
                ("text", models.CharField(max_length=500, verbose_name="question")),
                (
                    "when",
                    models.CharField(
                        choices=[("before", "Before the trials"), ("after", "After the trials")],
                        default="before",
                        max_length=10,
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("choice", "Choice"), ("number", "Number"), ("text", "Text")],
                        default="choice",
                        max_length=10,
                    ),
                ),
                ("choices", models.TextField(blank=True, help_text="One a line.")),
                ("minimum", models.FloatField(blank=True, help_text="For a number.", null=True)),
                ("maximum", models.FloatField(blank=True, help_text="For a number.", null=True)),
                ("required", models.BooleanField(default=False)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="questions",
                        to="listening.study",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.AddField(
            model_name="poolmember",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="members", to="listening.study"
            ),
        ),
        migrations.AddField(
            model_name="listeningsession",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="sessions", to="listening.study"
            ),
        ),
        migrations.AddField(
            model_name="lineup",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="lineups", to="listening.study"
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="study",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="jobs",
                to="listening.study",
            ),
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("participant_id", models.CharField(max_length=200)),
                (
                    "token",
                    models.CharField(default=listening.models.study.new_token, max_length=32, unique=True),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="invitations",
                        to="listening.study",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="System",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=40)),
                ("name", models.CharField(max_length=300)),
                ("settings", models.JSONField(blank=True, default=dict)),
                (
                    "primary",
                    models.BooleanField(
                        default=False,
                        help_text="The one system that the study's main result sets against the listeners.",
                    ),
                ),
                (
                    "at_zero",
                    models.BooleanField(
                        default=False,
                        help_text="As the 2012 paper did, instead of at a threshold fixed on calibration speakers. The best of many scores tends to be above 0, so this accepts too many outsiders.",
                        verbose_name="accept at a score of 0",
                    ),
                ),
                (
                    "false_alarm_rate",
                    models.FloatField(
                        default=0.1,
                        help_text="The share of outsiders that the threshold lets in. It is used only if the calibration speakers lack the study's kind of pair, such as clips from two recording sessions.",
                        validators=[
                            django.core.validators.MinValueValidator(0.001),
                            django.core.validators.MaxValueValidator(0.5),
                        ],
                    ),
                ),
                ("added_after_opening", models.BooleanField(default=False, editable=False)),
                ("likelihood_ratio", models.BooleanField(default=True, editable=False)),
                ("threshold", models.FloatField(editable=False, null=True)),
                ("threshold_origin", models.TextField(blank=True, editable=False)),
                ("llr_scale", models.FloatField(editable=False, null=True)),
                ("llr_offset", models.FloatField(editable=False, null=True)),
                ("provenance", models.JSONField(default=dict, editable=False)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="systems",
                        to="listening.study",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Score",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("value", models.FloatField()),
                (
                    "enrol",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="listening.clip"
                    ),
                ),
                (
                    "test",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="listening.clip"
                    ),
                ),
                (
                    "system",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="scores",
                        to="listening.system",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Trial",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveSmallIntegerField()),
                (
                    "clip",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="trial", to="listening.clip"
                    ),
                ),
                (
                    "lineup",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="trials",
                        to="listening.lineup",
                    ),
                ),
                (
                    "truth",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="trials",
                        to="listening.enrolment",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("score", models.FloatField()),
                (
                    "named",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="listening.enrolment",
                    ),
                ),
                (
                    "system",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="decisions",
                        to="listening.system",
                    ),
                ),
                (
                    "trial",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="decisions",
                        to="listening.trial",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Answer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveSmallIntegerField()),
                ("said_in_set", models.BooleanField(null=True)),
                ("confidence", models.PositiveSmallIntegerField(null=True)),
                ("response_ms", models.PositiveIntegerField(null=True)),
                ("plays", models.PositiveSmallIntegerField(default=1)),
                ("interrupted_plays", models.PositiveSmallIntegerField(default=0)),
                ("voice_plays", models.PositiveSmallIntegerField(default=0)),
                ("bad_audio", models.BooleanField(default=False)),
                ("answered_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "named",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="listening.enrolment",
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="answers",
                        to="listening.listeningsession",
                    ),
                ),
                (
                    "trial",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="answers",
                        to="listening.trial",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Withdrawal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="withdrawals",
                        to="listening.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AudioReport",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveSmallIntegerField()),
                ("step", models.CharField(max_length=40)),
                ("text", models.TextField(blank=True)),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="audio_reports",
                        to="listening.listeningsession",
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
                "constraints": [
                    models.UniqueConstraint(fields=("session", "position"), name="one_report_a_step")
                ],
            },
        ),
        migrations.CreateModel(
            name="Reply",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("value", models.TextField()),
                (
                    "question",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="replies",
                        to="listening.question",
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="replies",
                        to="listening.listeningsession",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "replies",
                "constraints": [
                    models.UniqueConstraint(fields=("session", "question"), name="one_reply_a_question")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="speaker",
            constraint=models.UniqueConstraint(fields=("corpus", "label"), name="one_speaker_a_label"),
        ),
        migrations.AddConstraint(
            model_name="recording",
            constraint=models.UniqueConstraint(
                condition=models.Q(("origin", ""), _negated=True),
                fields=("speaker", "origin"),
                name="imported_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="question",
            constraint=models.UniqueConstraint(fields=("study", "name"), name="one_question_a_name"),
        ),
        migrations.AddConstraint(
            model_name="poolmember",
            constraint=models.UniqueConstraint(fields=("study", "speaker"), name="pools_are_disjoint"),
        ),
        migrations.AddConstraint(
            model_name="listeningsession",
            constraint=models.UniqueConstraint(fields=("study", "label"), name="one_listener_a_label"),
        ),
        migrations.AddConstraint(
            model_name="listeningsession",
            constraint=models.UniqueConstraint(
                condition=models.Q(("participant_id", ""), _negated=True),
                fields=("study", "participant_id"),
                name="a_participant_takes_part_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="lineup",
            constraint=models.UniqueConstraint(fields=("study", "number"), name="one_lineup_a_number"),
        ),
        migrations.AddConstraint(
            model_name="invitation",
            constraint=models.UniqueConstraint(
                fields=("study", "participant_id"), name="one_invitation_a_participant"
            ),
        ),
        migrations.AddConstraint(
            model_name="system",
            constraint=models.UniqueConstraint(fields=("study", "name"), name="one_system_a_name"),
        ),
        migrations.AddConstraint(
            model_name="system",
            constraint=models.UniqueConstraint(
                condition=models.Q(("primary", True)), fields=("study",), name="one_primary_system"
            ),
        ),
        migrations.AddConstraint(
            model_name="system",
            constraint=models.CheckConstraint(
                condition=models.Q(("added_after_opening", True), ("primary", True), _negated=True),
                name="late_system_is_not_primary",
            ),
        ),
        migrations.AddConstraint(
            model_name="score",
            constraint=models.UniqueConstraint(fields=("system", "test", "enrol"), name="one_score_a_pair"),
        ),
        migrations.AddConstraint(
            model_name="trial",
            constraint=models.UniqueConstraint(fields=("lineup", "number"), name="one_trial_a_number"),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.UniqueConstraint(fields=("system", "trial"), name="one_decision_a_trial"),
        ),
        migrations.AddConstraint(
            model_name="answer",
            constraint=models.UniqueConstraint(fields=("session", "trial"), name="one_answer_a_trial"),
        ),
        migrations.AddConstraint(
            model_name="answer",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("named__isnull", False), ("said_in_set", True), ("said_in_set__isnull", False)),
                    models.Q(("named__isnull", True), ("said_in_set", False), ("said_in_set__isnull", False)),
                    models.Q(("named__isnull", True), ("said_in_set__isnull", True)),
                    _connector="OR",
                ),
                name="only_a_yes_has_a_name",
            ),
        ),
    ]
