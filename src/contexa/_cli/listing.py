"""The list of commands, which `contexa --help` prints without importing any of them."""

# Under each heading: a command's name, the module that holds it, and its line in the help.
SECTIONS = {
    "Every day": (
        ("install", "install", "Give your coding agents a memory in every git repository."),
        ("status", "sessions", "Show where the work stands."),
        ("context", "context", "Print the briefing that lets a fresh agent carry on."),
        ("sessions", "sessions", "List the agents' sessions, each with its task and outcome."),
        ("search", "search", "Find anything that was asked, done or noted."),
        ("show", "context", "Print a session, a note, a step or anything else by its ref."),
        ("why", "why", "Find the request behind a line or a git commit."),
        ("remember", "notes", "Keep a rule, decision, dead end or fact for later sessions."),
        ("notes", "notes", "List the notes."),
        ("rule", "notes", "Show or change what sets a rule off."),
        ("learn", "learn", "Turn what you keep saying into rules."),
        ("forget", "removals", "Remove a record, note, session or branch."),
        ("ui", "ui", "Look through memory in a browser."),
        ("doctor", "doctor", "Check memory and each client, and say what to mend."),
    ),
    "Write memory yourself": (
        ("init", "writes", "Start one in this folder."),
        ("log", "writes", "Record a step."),
        ("run", "run", "Run and record a command."),
        ("commit", "writes", "Record a milestone."),
        ("roadmap", "writes", "Read or write the plan."),
        ("metadata", "writes", "Read or write a segment."),
        ("import", "writes", "Add transcripts."),
        ("branch", "branches", "List or start branches."),
        ("switch", "branches", "Go to a branch."),
        ("merge", "branches", "Keep a branch's result."),
        ("abandon", "branches", "Mark a dead end."),
        ("diff", "snapshots", "Compare files with a commit's."),
        ("restore", "snapshots", "Put a commit's files back."),
    ),
    "Connect and share": (
        ("off", "switches", "Stop in this project."),
        ("on", "switches", "Start in this project."),
        ("setup", "setup", "Connect one project only."),
        ("uninstall", "install", "Disconnect the clients."),
        ("sync", "sharing", "Share through a git remote."),
        ("untrack", "sharing", "Take memory out of git."),
        ("resolve", "sharing", "Mend a merge's conflicts."),
        ("mcp", "mcp", "Serve an MCP client."),
        ("serve", "serve", "Serve MCP over HTTP."),
        ("copy", "copy", "Copy to or from a database."),
    ),
    "Upkeep": (
        ("config", "config", "Read or change a setting."),
        ("projects", "projects", "Manage private memories."),
        ("recall", "recall", "Try a request's recall."),
        ("stats", "stats", "Count what is held and told."),
        ("redact", "removals", "Remove a string everywhere."),
        ("prune", "removals", "Drop old tool outputs."),
        ("demo", "demo", "See it learn a fix and a rule."),
    ),
}
NAMES = [name for rows in SECTIONS.values() for name, _, _ in rows]
MODULES = {name: module for rows in SECTIONS.values() for name, module, _ in rows} | {"merge-driver": "merge_driver"}
