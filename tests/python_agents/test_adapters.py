"""Each real framework with its own scripted model: 12 steps on a small budget, then a folded result is read back."""

import asyncio
import json
import runpy
import subprocess
import sys

import pytest
from helpers import REPOSITORY, git, real_tokens
from scripted_model import ChatHandler, Reply, serving

BUDGET, STEPS = 3000, 12  # a framework goes through its whole history at each step, so the time grows as the square


def each_mode_on_one_store(first, second):
    """These runs are long, and an adapter's mode has nothing to do with the store."""
    return pytest.mark.parametrize(("ws", "mode"), [("files", first), ("postgres", second)], indirect=["ws"])


@pytest.fixture(autouse=True)
def _own_configuration(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("MSWEA_GLOBAL_CONFIG_DIR", str(tmp_path_factory.mktemp("mini")))
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")


def run_script(monkeypatch, folder, path, *arguments):
    """Runs it in this process, which has its framework loaded."""
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(path.parent)
    monkeypatch.setattr(sys, "argv", [str(path), *arguments])
    runpy.run_path(str(path), run_name="__main__")


def work(number: int, notes: str = "") -> str:
    """Do one part."""
    return f"result-{number}-end " + "filler " * (4000 if number == 7 else 400)


def script():
    calls = [("work", {"number": number, "notes": "long " * 4000 * (number == 10)}) for number in range(STEPS)]
    return [*calls, ("contexa_show", {"ref": "main:5"})]


def verify(ws, requests, reply="All done."):
    assert len(requests) == STEPS + 2
    assert max(map(real_tokens, requests)) <= BUDGET
    assert all("Be careful" in request and "Contexa is your memory" in request for request in requests)
    assert all("Do all the parts" in request for request in requests)
    assert ["result-3-end" in request for request in requests[-2:]] == [False, True]
    assert [work(n) in step.observation for n, step in enumerate(ws.steps()[1 : STEPS + 1])] == [True] * STEPS
    assert sum(commit.this_commit_contribution.startswith("Folded") for commit in ws.commits()) >= 2
    assert reply in ws.brief()
    assert not any("main:5" in step.action for step in ws.steps())


@each_mode_on_one_store("sync", "async")
@pytest.mark.slow
def test_langchain(ws, mode):
    from langchain.agents import create_agent
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage

    from contexa.adapters.langchain import ContexaMiddleware

    requests = []

    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

        def _generate(self, messages, *arguments, **options):
            requests.append("\n".join(f"{message.content}{getattr(message, 'tool_calls', '')}" for message in messages))
            return super()._generate(messages, *arguments, **options)

    replies = [
        AIMessage("", tool_calls=[{"name": name, "args": a, "id": f"c{n}"}]) for n, (name, a) in enumerate(script())
    ]
    model = Model(messages=iter([*replies, AIMessage("All done.")]))
    agent = create_agent(model, [work], system_prompt="Be careful", middleware=[ContexaMiddleware(ws, BUDGET)])
    task = {"messages": [{"role": "user", "content": "Do all the parts"}]}, {"recursion_limit": 999}
    state = agent.invoke(*task) if mode == "sync" else asyncio.run(agent.ainvoke(*task))
    assert len(state["messages"]) == STEPS * 2 + 4
    verify(ws, requests)


@each_mode_on_one_store("sync", "async")
@pytest.mark.slow
def test_openai_agents(ws, mode):
    from agents import Agent, RunConfig, Runner, function_tool
    from agents.testing import ScriptedModel, assistant_message, function_call

    from contexa.adapters.openai_agents import with_memory

    replies = [[function_call(name, arguments, call_id=f"c{n}")] for n, (name, arguments) in enumerate(script())]
    model = ScriptedModel([*replies, [assistant_message("All done.")]])
    agent = Agent("worker", instructions="Be careful", model=model, tools=[function_tool(work)])
    options = {
        "input": "Do all the parts",
        "max_turns": 999,
        **with_memory(agent, ws, BUDGET, RunConfig(tracing_disabled=True)),
    }
    result = Runner.run_sync(**options) if mode == "sync" else asyncio.run(Runner.run(**options))
    assert result.final_output == "All done."
    verify(
        ws,
        [call.system_instructions + json.dumps([list(item.values()) for item in call.input]) for call in model.calls],
    )


@each_mode_on_one_store("sync", "async")
@pytest.mark.slow
def test_pydantic_ai(ws, mode):
    from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart, UsageLimits
    from pydantic_ai.models.function import FunctionModel

    from contexa.adapters.pydantic_ai import ContexaMemory

    requests = []
    replies = iter([*(ToolCallPart(name, a, f"c{n}") for n, (name, a) in enumerate(script())), TextPart("All done.")])

    def model(messages, info):
        parts = (getattr(part, "content", None) or part.args for message in messages for part in message.parts)
        requests.append("\n".join([info.instructions, *map(str, parts)]))
        return ModelResponse([next(replies)])

    agent = Agent(
        FunctionModel(model), system_prompt="Be careful", tools=[work], capabilities=[ContexaMemory(ws, BUDGET)]
    )
    options = {"user_prompt": "Do all the parts", "usage_limits": UsageLimits(request_limit=999)}
    result = agent.run_sync(**options) if mode == "sync" else asyncio.run(agent.run(**options))
    assert len(result.all_messages()) == STEPS * 2 + 4
    verify(ws, requests)


@each_mode_on_one_store("text", "tool calls")
@pytest.mark.posix("its commands are for a POSIX shell")
@pytest.mark.slow
def test_mini_swe_agent(ws, mode):
    from minisweagent.environments.local import LocalEnvironment
    from minisweagent.models import test_models as fakes

    from contexa.adapters.mini_swe_agent import ContexaAgent

    commands = [
        f"printf 'result-%s-end ' {n}; printf 'filler %.0s' $(seq {work(n).count('filler')})" for n in range(STEPS)
    ]
    commands += ["contexa show main:5", "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT; echo All done."]
    if mode == "text":
        model = fakes.DeterministicModel(outputs=[fakes.make_output("Next.", [{"command": c}], 0) for c in commands])
    else:
        calls = [
            {"id": f"c{n}", "function": {"name": "bash", "arguments": json.dumps({"command": c})}}
            for n, c in enumerate(commands)
        ]
        actions = [{"command": command, "tool_call_id": f"c{n}"} for n, command in enumerate(commands)]
        outputs = [
            fakes.make_toolcall_output("Next.", [call], [action]) for call, action in zip(calls, actions, strict=True)
        ]
        model = fakes.DeterministicToolcallModel(outputs=outputs)
    requests, query = [], model.query
    model.query = lambda sent: requests.append("\n".join(message["content"] for message in sent)) or query(sent)
    templates = {"system_template": "Be careful", "instance_template": "{{task}}", "cost_limit": 0}
    budget = BUDGET - 1200  # it sends no tools' schemas
    agent = ContexaAgent(model, LocalEnvironment(cwd=str(ws.root)), ws=ws, budget=budget, **templates)
    assert agent.run("Do all the parts")["submission"] == "All done.\n"
    verify(ws, requests)


@pytest.mark.parametrize("row", ["none", "commit", "branch"])
@pytest.mark.slow
def test_the_papers_experiment_on_a_local_task(tmp_path, row, monkeypatch):
    (project := tmp_path / "project").mkdir()
    (project / "a.py").write_text("x = 1\n")
    git(project, "init")
    git(project, "add", ".")
    commands = [
        "contexa branch fix 'Try it'",
        "echo 'x = 2' > a.py",
        "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT; git diff",
    ]
    outputs = [
        {"role": "assistant", "content": "Next.", "extra": {"actions": [{"command": c}]}}
        for c in commands[row == "none" :]
    ]
    config = {
        "agent": {"system_template": "Be careful", "instance_template": "{{task}}"},
        "environment": {
            "environment_class": "local",
            "cwd": str(project),
            "env": {"PIP_DISABLE_PIP_VERSION_CHECK": "1"},
        },
        "model": {"model_class": "deterministic", "outputs": outputs},
    }
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    (tmp_path / "tasks").write_text(json.dumps({"instance_id": "a__a-1", "problem_statement": "Make x 2"}))
    options = "--model", "scripted", "--row", row, "--config", "config.yaml"
    run_script(monkeypatch, tmp_path, REPOSITORY / "benchmarks/swe_bench.py", "tasks", "out", *options)
    assert "+x = 2" in json.loads((tmp_path / "out/preds.json").read_text())["a__a-1"]["model_patch"]
    assert len(list(tmp_path.glob("out/*/*/.GCC/branches/*"))) == ["none", "commit", "branch"].index(row)


@pytest.mark.posix("its commands are for a POSIX shell")
@pytest.mark.slow
def test_the_example_agent(files, monkeypatch):
    example = REPOSITORY / "examples/agent.py"
    assert len(example.read_text().splitlines()) < 60
    with serving(ChatHandler) as model:
        model.script += [
            Reply("", "bash", {"command": "echo $((6*7))"}),
            Reply("", "contexa_commit", {"message": "Found it"}),
        ]
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        monkeypatch.setenv("OPENAI_API_KEY", "dummy")
        run_script(monkeypatch, files.root, example, "mock", "Multiply")
    assert [step.observation for step in files.steps()] == ["Multiply", "42\n[exit code 0]"]
    assert [commit.this_commit_contribution for commit in files.commits()] == ["Found it", "Done."]


def test_a_missing_extra_names_its_install_command():
    script = "import sys; sys.modules['pydantic_ai'] = None; import contexa.adapters.pydantic_ai"
    assert b"pip install '.[pydantic-ai]'" in subprocess.run([sys.executable, "-c", script], capture_output=True).stderr
