"""Installing and configuring the plugin, and living beside others."""

import json
import os
import subprocess

import pytest

from harness import ROOT, HostError, plugin, varied_session

TOOLS = {
    "context_rescue",
    "context_rescue_estimate",
    "context_rescue_fold",
    "context_recall",
    "context_note",
    "checkpoint",
    "rewind",
}


def offered(turn):
    return {
        tool.get("function", tool)["name"] for tool in turn.requests[0].body["tools"]
    }


def overflow(host):
    """The turn in which a session meets a window that is too small for it."""
    host.home.model.window, host.home.model.refusal = 32_000, "gateway"
    host.home.add("s", varied_session(host.home.release, seed=2, turns=40).rows)
    with host.open("s") as session:
        return session.say("Go on.")


def dsh(home, *arguments):
    tools = ROOT / "shells/node_modules/.bin"
    environment = home.environment() | {
        "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
        "npm_config_offline": "1",
    }
    command = [home.release.dsh(), *arguments]
    done = subprocess.run(
        command,
        cwd=home.cwd,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "[ctxfold]" not in done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["tarball", "folder", "git"])
def test_it_installs_and_rescues(home, source):
    repository = plugin.BUILT / "repository"
    commit = subprocess.check_output(
        ["git", "-C", repository, "rev-parse", "HEAD"], text=True
    ).strip()
    specs = {
        "tarball": plugin.tarball(),
        "folder": plugin.BUILT / "dsh-ctxfold",
        "git": f"git+file://{repository}#{commit}",
    }
    dsh(home, "plugin", "--profile", "sdk", "add", specs[source])
    with home.start() as host:
        turn = overflow(host)
    assert (turn.completed, turn.refusals) == (True, 1)
    assert offered(turn) >= TOOLS


def test_the_package_is_small_and_needs_nothing(entry):
    manifest = json.loads((entry.parents[1] / "package.json").read_text())
    assert not {"scripts", "dependencies", "peerDependencies", "devDependencies"} & set(
        manifest
    )
    assert not any(
        "@deepseek-ai" in module.read_text() for module in entry.parent.rglob("*.js")
    )


def test_the_host_dumps_the_schema(latest_home):
    dsh(latest_home, "plugin", "--profile", "sdk", "add", plugin.tarball())
    dumped = json.dumps(
        json.loads(dsh(latest_home, "--profile", "sdk", "--dump-config-schema"))
    )
    assert "A request fits up to this share of the window." in dumped


def test_the_help_has_nothing_of_ours(latest_home):
    dsh(latest_home, "plugin", "--profile", "web", "add", plugin.tarball())
    assert "ctxfold" not in dsh(latest_home, "web", "--help")


def test_settings_rename_tools_leave_some_out_and_name_a_misspelt_key(home, entry):
    settings = {
        "registerTools": False,
        "registerCommands": False,
        "debug": True,
        "verbose": False,
        "fitRatoi": 0.8,
    }
    with home.start(
        {entry: settings | {"checkpoint": {"toolName": "mark"}, "reportLanguage": "zh"}}
    ) as host:
        turn = overflow(host)
        warning, decision = host.logged()
        with host.create("t") as session, pytest.raises(HostError, match="no command"):
            session.command("/rescue")
    assert 'did you mean "fitRatio"' in warning
    assert json.loads(decision)["reason"] == "rescued"
    assert offered(turn) & (TOOLS | {"mark"}) == {"mark", "rewind"}
    assert "## 经过" in turn.requests[-1].text


@pytest.mark.parametrize(
    "settings", [{"enabled": False}, {"mode": "diagnose"}], ids=["disabled", "diagnose"]
)
def test_settings_that_forbid_writing(latest_home, entry, settings):
    with latest_home.start({entry: settings}) as host:
        turn = overflow(host)
    assert not turn.completed
    assert bool(offered(turn) & TOOLS) == ("mode" in settings)


def test_the_host_refuses_a_value_outside_the_schema(latest_home, entry):
    with latest_home.start({entry: {"fitRatio": 3}}) as host:
        assert not offered(overflow(host)) & TOOLS
    assert (
        "config: fitRatio must be a number from 0.3 to 1, not 3"
        in host.stderr.read_text()
    )


def test_names_that_another_plugin_holds_give_warnings(home, entry, tmp_path):
    rival = tmp_path / "rival.mjs"
    rival.write_text(f"""
        import * as ctxfold from {json.dumps(entry.as_uri())};
        export const inject = ["tools", "commands"];
        export async function apply(ctx) {{
          const output = {{ schema: {{ type: "string" }}, render: () => [] }};
          const parameters = {{ type: "object" }};
          ctx.tools.register({{ name: "rewind", description: "Theirs.", parameters, output, execute() {{}} }});
          ctx.commands.register({{ name: "rescue", description: "Theirs.", handler() {{}} }});
          ctx.provide("checkpoint", {{}});
          await ctx.plugin(ctxfold);
        }}
    """)
    with home.start({rival: {}}) as host:
        assert overflow(host).completed
        left = sorted(
            line.partition(" is left")[0]
            for line in host.logged()
            if " is left" in line
        )
    assert left == ["the command /rescue", "the service checkpoint", "the tool rewind"]


def test_a_replaced_plugin_that_is_still_installed_keeps_its_names(
    latest_home, tmp_path
):
    old = tmp_path / "old"
    old.mkdir()
    manifest = {
        "name": "@dpskh/tool-checkpoint",
        "version": "0.0.0",
        "type": "module",
        "main": "index.js",
    }
    (old / "package.json").write_text(
        json.dumps(manifest | {"dsh": {"bundle": {"patch": "./patch.yml"}}})
    )
    (old / "patch.yml").write_text(
        json.dumps([{"insert": [{"id": "old", "name": manifest["name"]}]}])
    )
    (old / "index.js").write_text(
        "export const apply = (ctx) => void ctx.provide('checkpoint', { old: true });"
    )
    dsh(latest_home, "plugin", "--profile", "sdk", "add", plugin.tarball(), old)
    with latest_home.start() as host:
        turn = overflow(host)
        assert host.evaluate("return ctx.get('checkpoint').old") is True
        assert any("still installed" in line for line in host.logged())
    assert turn.completed
    assert offered(turn) & TOOLS == TOOLS - {"checkpoint", "rewind"}


def test_a_profile_without_commands_or_compaction_is_rescued(home, entry):
    rows = [
        "commands",
        "command-compact",
        "command-feedback",
        "command-goal",
        "compaction-basic",
        "tool-result-pruner",
    ]
    with home.start(
        {entry: {}}, patch=[{"id": row, "disabled": True} for row in rows]
    ) as host:
        assert (
            host.evaluate(
                "return ['commands', 'compaction', 'toolResultPruner'].filter((it) => ctx.get(it))"
            )
            == []
        )
        turn = overflow(host)
    assert turn.completed
    assert offered(turn) >= TOOLS


def test_services_that_a_preset_hides_are_found(latest_home, entry):
    with latest_home.start(
        {entry: {}}, patch=[{"id": "tool-result-pruner", "disabled": True}]
    ) as host:
        host.evaluate("""
            const pruner = { pruneSession: () => (globalThis.wasAsked = true) };
            const serviceFor = (_, name) => (name === "toolResultPruner" ? pruner : undefined);
            ctx.provide("agentPresets", { serviceFor });
        """)
        assert overflow(host).completed
        assert host.evaluate("return globalThis.wasAsked") is True
