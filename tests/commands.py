"""Running `xiaoyi` in this process, as a user would see it."""

from click.testing import CliRunner

from scripts.cli import xiaoyi


def invoke(*words, stdin=None):
    return CliRunner().invoke(xiaoyi, list(map(str, words)), stdin, catch_exceptions=False)


def succeeds(*words, stdin=None):
    result = invoke(*words, stdin=stdin)
    assert result.exit_code == 0, result.output
    return result.stdout


def refused(*words):
    """The one message of a command that must fail."""
    result = invoke(*words)
    assert result.exit_code != 0, result.output
    assert result.stdout == ""
    assert result.stderr.count("Error:") == 1, result.stderr
    return result.stderr.partition("Error:")[2]
