from django.core.management import get_commands

from listening import __version__
from tests.system.product import environment, run


def test_help_lists_every_command_of_ours_and_makes_no_data_folder(tmp_path):
    env = environment(tmp_path / "home")
    listed = {line.split()[0] for line in run(env).stdout.splitlines() if line.startswith("  ")}
    assert listed - {"changepassword"} == {name for name, app in get_commands().items() if app == "listening"}
    assert run(env, "--version").stdout.strip() == __version__
    assert not (tmp_path / "home").exists()


def test_a_data_folder_that_cannot_be_made_gets_a_clear_message(tmp_path):
    (tmp_path / "file").touch()
    done = run(environment(tmp_path / "file" / "home"), "serve", check=False)
    assert done.stderr.startswith("Error:")
    assert "EARWITNESS_HOME" in done.stderr
