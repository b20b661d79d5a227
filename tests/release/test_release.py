"""`scripts/release`, against a local repository that git takes for an https address."""

import json
import os
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest

from agents import Claude
from harness import LATEST, ROOT, Home, Model, varied_session

ADDRESS = "https://example.invalid/owner/ctxfold"
DIST = ROOT / "target/dist"
VERSION = json.loads((ROOT / "shells/dsh/package.json").read_text())["version"]


def run(*command, **options):
    done = subprocess.run(
        command, capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def redirection(remote: Path):
    """Sends git to the local repository, and forbids it any other way out."""
    return {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{remote.with_suffix('').as_uri()}.insteadOf",
        "GIT_CONFIG_VALUE_0": ADDRESS,
        "GIT_ALLOW_PROTOCOL": "file",
    }


def release(remote, *options):
    script = [ROOT / "scripts/release", ADDRESS, "--profile", "dev", *options]
    run(*script, env=os.environ | redirection(remote))


def index():
    return json.loads((DIST / "index.json").read_text())


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    """A repository after two releases. The first is made to look like an older version."""
    folder = tmp_path_factory.mktemp("release")
    remote, clone, added = folder / "ctxfold.git", folder / "clone", folder / "added"
    run("git", "init", "--bare", remote)
    release(remote)
    assert run("git", "-C", remote, "branch") == ""

    run("git", "clone", "--branch", "dsh-plugin", DIST / "dsh-plugin.bundle", clone)
    listed = clone / "market/index.json"
    listed.write_text(listed.read_text().replace(f'"{VERSION}"', '"0.0.1"'))
    who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    run("git", "-C", clone, *who, "commit", "--all", "--message", "Age the release")
    run("git", "-C", clone, "push", remote, "dsh-plugin")

    added.mkdir()
    (added / "another-system.tar.gz").write_text("built elsewhere")
    release(remote, "--push", "--add", added)
    return remote


@pytest.mark.usefixtures("remote")
def test_every_file_has_its_checksum():
    lines = run("sha256sum", "--check", "SHA256SUMS", cwd=DIST).splitlines()
    checked = {line.removesuffix(": OK") for line in lines}
    assert checked == {path.name for path in DIST.iterdir()} - {"SHA256SUMS"}
    manifests = ROOT.glob("shells/*/package.json")
    names = [json.loads(manifest.read_text())["name"] for manifest in manifests]
    assert checked > {
        "another-system.tar.gz",
        f"claude-ctxfold-{VERSION}.tgz",
        *(f"{name}-{VERSION}.tgz" for name in names),
    }
    assert any(name.startswith(f"ctxfold-{VERSION}-cp311-abi3-") for name in checked)


@pytest.mark.usefixtures("remote")
def test_the_archives_hold_the_programs(tmp_path):
    (linux,) = DIST.glob("ctxfold-*-linux-*.tar.gz")
    with tarfile.open(linux) as archive:
        archive.extractall(tmp_path, filter="data")
    (program,) = tmp_path.glob("*/ctxfold")
    assert run(program, "--version") == f"ctxfold {VERSION}"
    assert (program.parent / "LICENSE").exists()

    name = f"ctxfold-{VERSION}-x86_64-pc-windows-gnu"
    with zipfile.ZipFile(DIST / f"{name}.zip") as archive:
        assert archive.read(f"{name}/ctxfold.exe").startswith(b"MZ")


def test_the_branch_keeps_every_version_that_the_index_pins(remote):
    served = run("git", "-C", remote, "show", "dsh-plugin:market/index.json")
    assert json.loads(served) == index()
    versions = index()["plugins"][0]["versions"]
    assert [it["version"] for it in versions] == [VERSION, "0.0.1"]
    for it in versions:
        run(
            "git",
            "-C",
            remote,
            "merge-base",
            "--is-ancestor",
            it["source"]["commit"],
            "dsh-plugin",
        )


def test_the_host_reads_the_index_and_installs_what_it_pins(remote, tmp_path):
    with Model() as model:
        home = Home(tmp_path, LATEST, model)
        with home.start() as host:
            spec = host.evaluate(
                """
                const market = await ctx.get("loader").import("@deepseek-ai/dsh-plugin-market-index");
                const [plugin] = market.parseMarketIndex(input, "https://example.invalid/index.json").plugins;
                return market.marketInstallTarget(plugin.name, plugin.versions[0]).spec;
                """,
                index(),
            )
        assert spec.startswith(f"git+{ADDRESS}.git#")
        path = f"{ROOT / 'shells/node_modules/.bin'}{os.pathsep}{os.environ['PATH']}"
        offline = {"PATH": path, "npm_config_offline": "1", **redirection(remote)}
        add = [LATEST.dsh(), "plugin", "--profile", "sdk", "add", spec]
        run(*add, cwd=home.cwd, env=home.environment() | offline)

        model.window, model.refusal = 32_000, "gateway"
        home.add("s", varied_session(LATEST, seed=2, turns=40).rows)
        with home.start() as host, host.open("s") as session:
            turn = session.say("Go on.")
    assert (turn.completed, turn.refusals) == (True, 1)


def test_claude_code_installs_the_plugin_from_its_branch(remote, tmp_path):
    with Model() as model:
        claude = Claude(tmp_path, model)
        claude.environment |= redirection(remote)
        for arguments in (
            ["marketplace", "add", f"{ADDRESS}.git#claude-plugin"],
            ["install", "ctxfold@ctxfold"],
        ):
            done = claude.run(claude.program(), "plugin", *arguments)
            assert done.returncode == 0, done.stdout + done.stderr

        model.window, model.refusal = 32_000, "anthropic"
        turn = claude.say("Is this right? " * 30_000)
    assert (turn.answered, turn.refusals) == (True, 1)


@pytest.mark.parametrize(
    "address",
    [
        "git@example.invalid:owner/ctxfold",
        "https://me:pw@example.invalid/owner/ctxfold",
        "https://example.invalid/ctxfold",
    ],
)
def test_an_address_that_the_market_would_refuse_is_refused_first(address, tmp_path):
    done = subprocess.run(
        [ROOT / "scripts/release", address],
        env=os.environ | redirection(tmp_path),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 2
    assert "give https://HOST/OWNER/NAME" in done.stderr
