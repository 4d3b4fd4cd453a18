import json
from types import SimpleNamespace

import pytest

from rosenblatt.cli.main import main


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs `rosenblatt` in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, status=0):
        words = [*line.split(), *map(str, more)]
        try:
            code = main(words)
        except SystemExit as exit:
            code = exit.code
        out, err = capsys.readouterr()
        assert code == status, err
        return SimpleNamespace(
            out=out, err=err, json=json.loads(out) if "--json" in words and not code else None
        )

    return run
