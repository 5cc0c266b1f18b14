"""The paper's experiment: mini-swe-agent on SWE-bench tasks, with one row of its ablation.

Writes OUTPUT/preds.json for SWE-bench's own evaluation, and skips tasks that are in it already. Needs the
mini-swe-agent extra, a model's key, and Docker unless the configuration names another environment.
"""

import argparse
import json
from pathlib import Path

import yaml
from measuring import json_lines
from minisweagent.agents.default import DefaultAgent
from minisweagent.config import builtin_config_dir
from minisweagent.models import get_model
from minisweagent.run.benchmarks.swebench import get_sb_environment

from contexa import GCCWorkspace
from contexa.adapters.mini_swe_agent import ContexaAgent

# Each row adds to the one before it.
TOOLS = {
    "none": None,
    "commit": ["commit"],
    "context": ["commit", "log", "context", "search", "show"],
    "metadata": ["commit", "log", "context", "search", "show"],
    "branch": ["commit", "log", "context", "search", "show", "branch", "close_branch"],
}


def solve(task, config, options):
    model, environment = get_model(options.model, config["model"]), get_sb_environment(config, task)
    folder = options.output / task["instance_id"]
    if options.row == "none":
        agent = DefaultAgent(model, environment, **config["agent"])
    else:
        ws = GCCWorkspace(folder / f"attempt-{len(list(folder.glob('attempt-*'))) + 1}")
        ws.init("- [ ] reproduce the issue\n- [ ] fix it\n- [ ] verify, and submit")
        if options.row in ("metadata", "branch"):
            for segment, command in (
                ("file_structure", "git ls-files | head -2000"),
                ("env_config", "python -V; pip list"),
            ):
                ws.set_metadata(segment, environment.execute({"command": command})["output"].splitlines())
        agent = ContexaAgent(
            model, environment, ws=ws, budget=options.budget, tools=TOOLS[options.row], **config["agent"]
        )
    try:
        return agent.run(task["problem_statement"]).get("submission", "")
    finally:
        agent.save(folder / "trajectory.json")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", help="JSON lines with instance_id and problem_statement, as SWE-bench has them")
    parser.add_argument("output", type=Path)
    parser.add_argument("--model", required=True)
    parser.add_argument("--row", choices=TOOLS, default="branch")
    parser.add_argument("--budget", type=int, default=32_000)
    parser.add_argument("--config", type=Path, default=builtin_config_dir / "benchmarks/swebench.yaml")
    options = parser.parse_args()
    config, path = yaml.safe_load(options.config.read_bytes()), options.output / "preds.json"
    predictions = json.loads(path.read_bytes()) if path.exists() else {}
    for task in json_lines(options.tasks):
        if (name := task["instance_id"]) not in predictions:
            patch = solve(task, config, options)
            predictions[name] = {"instance_id": name, "model_name_or_path": options.model, "model_patch": patch}
            path.write_text(json.dumps(predictions, indent=2))


main()
