#!/bin/sh
# Starts Contexa's hook or its MCP server: start.sh hook | first-hook | before-call | server
# The plugin carries no Python of its own, so it uses the user's install and follows its upgrades.

# A client that a desktop has started lacks the shell's PATH, so the installers' usual folders are tried too.
searched="$PATH:${UV_TOOL_BIN_DIR:-}:${PIPX_BIN_DIR:-}:${XDG_BIN_HOME:-}:$HOME/.local/bin:/opt/homebrew/bin:/usr/local/bin"
IFS=:
set -f
for folder in $searched; do
    case $folder in /*) ;; *) continue ;; esac  # any other would be a folder of the project
    [ -x "$folder/contexa-hook" ] || continue
    [ "$1" = server ] && exec "$folder/contexa" mcp --all-projects
    # --plugin tells this hook apart from the one that `contexa install` registers.
    [ "$1" = before-call ] && exec "$folder/contexa-hook" claude-code --all-projects --plugin --before-call
    exec "$folder/contexa-hook" claude-code --all-projects --plugin --defer
done

problem="The Contexa plugin found no contexa program, so nothing is remembered. Install it with uv tool or pipx, as its README says."
case $1 in
    server) echo "$problem" >&2; exit 1 ;;
    first-hook) echo "{\"systemMessage\": \"$problem\"}" ;;
esac
cat >/dev/null
