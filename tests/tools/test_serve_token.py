"""`contexa serve` with no token in its environment."""

import json
from pathlib import Path

import click
import pytest
from helpers import status
from in_process import serving_command


@pytest.mark.slow
def test_it_needs_the_token_in_a_private_file_which_outlasts_a_restart(files, cli, tmp_path, monkeypatch):
    for name in "HOME", "XDG_CONFIG_HOME", "APPDATA":
        monkeypatch.setenv(name, str(tmp_path / "home"))
    path = Path(click.get_app_dir("contexa"), "serve-token")
    call = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).encode()
    with serving_command(files.root, "serve") as url:
        token = path.read_text().strip()
        assert status(url, call) == status(url, call, Authorization="Bearer ") == 401
    assert path.stat().st_mode & 0o777 == 0o600
    with serving_command(files.root, "serve") as url:
        assert status(url, call, Authorization=f"Bearer {token}", Accept="application/json, text/event-stream") == 200
    path.chmod(0o644)
    assert "open to other users" in cli("serve", code=1).err
