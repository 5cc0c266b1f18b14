"""For each real client, the settings and the command that make it talk to the scripted model and to nothing else."""

import json
from dataclasses import dataclass, field

import tomlkit


@dataclass
class Launch:
    command: list  # the prompt follows it; its last word must be an option, since further options go before that
    environment: dict
    shell: tuple  # the tool that runs a command, and its argument
    our_prefix: str  # what the client puts before the names of our tools
    shell_extras: dict = field(default_factory=dict)  # other arguments that the shell tool requires
    after_command: str = ""


def add_settings(path, settings):
    """Sets top-level keys in a JSON or TOML file, and keeps the others, which `contexa install` may have written."""
    format = tomlkit if path.suffix == ".toml" else json
    document = format.loads(path.read_text()) if path.exists() else {}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(format.dumps({**document, **settings}))


def claude_code(modules, home, project, url):
    quiet = (
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "DISABLE_TELEMETRY",
        "DISABLE_ERROR_REPORTING",
        "DISABLE_AUTOUPDATER",
    )
    environment = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy"} | dict.fromkeys(quiet, "1")
    program = next(modules.glob("@anthropic-ai/claude-code-*/claude"))
    approved = "--settings", '{"enableAllProjectMcpServers": true}', "--allowedTools", "Bash,mcp__contexa"
    command = [program, *approved, "--permission-mode", "default", "-p"]
    return Launch(command, environment, ("Bash", "command"), "mcp__contexa__")


def codex(modules, home, project, url):
    features = "apps", "plugins", "remote_plugin", "daemon_auto_start", "daemon_updates"
    provider = {"name": "mock", "base_url": f"{url}/v1", "env_key": "MOCK_KEY", "wire_api": "responses"}
    settings = {
        "model": "mock-model",
        "model_provider": "mock",
        "check_for_update_on_startup": False,
        "model_auto_compact_token_limit": 50000,
        "web_search": "disabled",
        # Codex goes on without a server that is still starting, and on a busy machine the model would outrun ours.
        "mcp_optional_startup_grace_ms": 30000,
        "analytics": {"enabled": False},
        "feedback": {"enabled": False},
        "features": dict.fromkeys(features, False),
        "model_providers": {"mock": provider},
        "projects": {str(project): {"trust_level": "trusted"}},
    }
    add_settings(home / ".codex/config.toml", settings)
    command = [modules / ".bin/codex", "exec", "-s", "danger-full-access", "--dangerously-bypass-hook-trust"]
    return Launch(command, {"MOCK_KEY": "dummy"}, ("exec_command", "cmd"), "mcp__contexa__")


def gemini_cli(modules, home, project, url):
    settings = {
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "tools": {"useRipgrep": False},
    }
    add_settings(home / ".gemini/settings.json", settings)
    environment = {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    command = [modules / ".bin/gemini", "-m", "gemini-2.5-pro", "--approval-mode", "yolo", "-p"]
    return Launch(command, environment, ("run_shell_command", "command"), "mcp_contexa_")


def opencode(modules, home, project, url):
    options = {"baseURL": f"{url}/v1", "apiKey": "dummy"}
    models = {"mock": {"limit": {"context": 200_000, "output": 8000}}}
    provider = {"m": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": models}}
    settings = {"autoupdate": False, "share": "disabled", "model": "m/mock", "provider": provider}
    add_settings(home / ".config/opencode/opencode.json", settings)
    unwanted = "AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"
    environment = {f"OPENCODE_DISABLE_{name}": "1" for name in unwanted} | {"npm_config_offline": "true"}
    command = [modules / ".bin/opencode", "run", "--format=default"]
    return Launch(command, environment, ("bash", "command"), "contexa_", {"description": "Run it"})


def opencode_2(modules, home, project, url):
    """It reads the settings of version 1. Without `--standalone` it would leave a server running."""
    environment = opencode(modules, home, project, url).environment | {"OPENCODE_DISABLE_FREE_MODELS": "1"}
    command = [modules / ".bin/opencode", "run", "--standalone", "--auto", "--format=default"]
    return Launch(command, environment, ("shell", "command"), "contexa_")


def pi(modules, home, project, url):
    provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": "dummy", "models": [{"id": "mock"}]}
    add_settings(home / ".pi/agent/models.json", {"providers": {"m": provider}})
    add_settings(home / ".pi/agent/settings.json", {"compaction": {"keepRecentTokens": 1}})
    environment = {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"}
    command = [modules / ".bin/pi", "--provider", "m", "--model", "mock", "--approve", "-p"]
    return Launch(command, environment, ("bash", "command"), "mcp__contexa__")


def copilot_cli(modules, home, project, url):
    environment = {
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_ALLOW_ALL": "true",  # which also trusts the folder
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_PROVIDER_API_KEY": "dummy",
        "COPILOT_MODEL": "mock",
    }
    command = [modules / ".bin/copilot", "--allow-all-tools", "-p"]
    return Launch(command, environment, ("bash", "command"), "contexa-", {"description": "Run it"})


def qwen_code(modules, home, project, url):
    settings = {
        "security": {"auth": {"selectedType": "openai"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
    }
    add_settings(home / ".qwen/settings.json", settings)
    environment = {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "dummy", "OPENAI_MODEL": "mock"}
    command = [modules / ".bin/qwen", "--yolo", "-p"]
    pause = " && sleep 0.5"  # on a busy machine it can lose the output of a command that ends at once
    return Launch(command, environment, ("run_shell_command", "command"), "mcp__contexa__", after_command=pause)


LAUNCHES = {
    "claude-code": claude_code,
    "codex": codex,
    "gemini-cli": gemini_cli,
    "opencode": opencode,
    "pi": pi,
    "copilot-cli": copilot_cli,
    "qwen-code": qwen_code,
}
OTHER_VERSIONS = {"opencode-2": opencode_2}
