"""The command line inside the test's own process, which spares half a second of start-up."""

from typer.testing import CliRunner

from cesura.cli import app


def command(*arguments):
    """What it prints. An error is raised, and not turned into a message."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout
