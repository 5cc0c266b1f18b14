"""Starts any real client, pinned and from npm, with a throw-away home, an empty environment and the scripted model."""

import contextlib
import json
import os
import shutil
import subprocess
import zlib
from pathlib import Path

import in_process
import pytest
from client_launches import LAUNCHES, OTHER_VERSIONS
from helpers import installed_once, missing
from scripted_model import Reply, serving

IN_EVERY_RUN = ("claude-code", "codex", "gemini-cli")  # the others take a gigabyte, so only `make clients` runs them


def each(*clients):
    """Parameters for a test of these clients, or of all, marked with the runs that they belong to."""
    marks = {True: pytest.mark.systems, False: pytest.mark.clients}
    return [pytest.param(client, marks=marks[client in IN_EVERY_RUN]) for client in clients or LAUNCHES]


def name_of(client):
    """What Contexa calls a client, whatever its version."""
    return client.removesuffix("-2")


def modules_of(client):
    """The `node_modules` folder that holds a client. It is installed the first time."""
    if client in IN_EVERY_RUN:
        return _installed("package.json")
    if client == "opencode-2":  # its program has the same name as that of version 1
        return _installed("opencode_2/package.json", with_scripts=("@opencode/cli",))
    return _installed("more_clients/package.json", with_scripts=("node", "opencode-ai"))


def _installed(manifest, with_scripts=()):
    if not shutil.which("npm"):
        missing("npm")
    wanted = (Path(__file__).parent / manifest).read_text()

    def install(folder):
        (folder / "package.json").write_text(wanted)
        options = "--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund"
        subprocess.run(["npm", "install", *options], check=True, cwd=folder)
        if with_scripts:  # which put the program for this platform in place
            subprocess.run(["npm", "rebuild", *with_scripts], check=True, cwd=folder)

    return installed_once(f"clients-{zlib.crc32(wanted.encode()):08x}", install) / "node_modules"


def bare(home, node=None):
    """An environment with nothing of this machine's but the system's programs and Node."""
    path = f"{Path(node or shutil.which('node') or missing('Node')).resolve().parent}:/usr/bin:/bin"
    return {"HOME": str(home), "CONTEXA_HOME": os.environ["CONTEXA_HOME"], "PATH": path}


def contexa(home, folder, *arguments):
    """Runs our command as the user of a throw-away home, and returns its JSON."""
    done = in_process.run("contexa", [*arguments, "--json"], folder, bare(home))
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


class RealClient:
    def __init__(self, name, home, project, model):
        modules = modules_of(name)
        self.project, self.model = project, model
        self.launch = (LAUNCHES | OTHER_VERSIONS)[name](modules, home, project, model.url)
        node = None if name in (*IN_EVERY_RUN, "opencode-2") else modules / "node/bin/node"
        self.environment = bare(home, node) | self.launch.environment

    def shell(self, command, thought="", **options):
        """The model's reply that runs a command."""
        tool, argument = self.launch.shell
        return Reply(
            thought, tool, {argument: command + self.launch.after_command, **self.launch.shell_extras}, **options
        )

    def our_tool(self, name, /, **arguments):
        """The model's reply that calls one of Contexa's tools."""
        return Reply("", self.launch.our_prefix + name, arguments)

    def converse(self, prompt, *script, folder=None, options=()):
        """Runs one session to its end, and returns the requests that the model got. `options` go to the client."""
        self.model.script[:], self.model.requests[:] = script, []
        *program, before_prompt = self.launch.command
        done = subprocess.run(
            [*program, *options, before_prompt, prompt],
            cwd=folder or self.project,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
        )
        self.output = done.stdout + done.stderr
        assert (done.returncode, self.model.script) == (0, []), self.output
        return list(self.model.requests)


@contextlib.contextmanager
def running(name, home, project):
    """Yields a `RealClient`. Its settings for the model are added to whatever the home already holds."""
    with serving() as model:
        yield RealClient(name, home, project, model)
