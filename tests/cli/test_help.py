import re
import shlex
from pathlib import Path

import pytest

from gluonlike import model_zoo
from gluonlike.cli import main
from gluonlike.cli.parser import build_parser

COMMANDS = re.search("{(.*?)}", build_parser().format_usage())[1].split(",")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_commands_help_ends_in_an_example_that_parses(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")  # An example stays on one line, to be copied.
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    *_, heading, example = capsys.readouterr().out.splitlines()
    words = shlex.split(example)
    assert (heading, words[:2]) == ("example:", ["gluonlike", command])
    arguments = build_parser().parse_args(words[1:])
    assert getattr(arguments, "model", None) in (None, "novel.lm", *model_zoo.get_model_list())


def test_every_model_is_listed_once_as_the_manual_shows(capsys):
    assert main(["models"]) == 0
    listing = capsys.readouterr().out
    names = [name for line in listing.splitlines() if line.startswith(" ") for name in line.split()]
    assert sorted(names) == sorted(model_zoo.get_model_list())
    assert re.findall(r"known to download\):\n  (.*)", listing) == [
        "densenet121 resnet18_v1 resnet34_v1 resnet18_v1b resnet34_v1b resnet50_v1b"
    ]
    page = Path(__file__).parents[2] / "docs/vision-models.md"
    assert f"$ gluonlike models\n{listing}```" in page.read_text("utf-8")
