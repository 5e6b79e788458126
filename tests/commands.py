"""Commands run in this process, which spares a second or two of start-up each."""

from contextlib import chdir

from typer.testing import CliRunner

from cesura.cli import app


def printed(folder, *arguments, stdin=None):
    """What the command prints when it is run in the folder. Its errors are raised."""
    with chdir(folder):
        result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout
