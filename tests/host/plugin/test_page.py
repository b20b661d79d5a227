"""What the host shows of the plugin: its title, its icon and its settings."""

from random import Random

import pytest
from test_setup import TOOLS, dsh, offered

from harness import HostError, plugin, texts


def test_the_host_has_a_title_an_icon_and_a_form_whose_edits_apply_at_once(latest_home):
    dsh(latest_home, "plugin", "--profile", "sdk", "add", plugin.tarball())
    with latest_home.start() as host:
        meta = host.evaluate("""
            const { readPluginMeta } = await ctx.get("loader").import("@deepseek-ai/dsh-app-boot");
            return readPluginMeta("dsh-ctxfold", ctx.get("loader").ctx.baseUrl);
        """)
        assert "error" not in meta
        assert all(
            meta["title"][language].startswith("ctxfold") for language in ("en", "zh")
        )
        assert meta["icon"].startswith("data:image/svg+xml;base64,")

        schema = host.evaluate(
            "return ctx.get('settings').describe().find((it) => it.ns === 'ctxfold').schema"
        )
        keys = schema["refs"][str(schema["uid"])]["dict"]
        assert schema["refs"][str(keys["fitRatio"])]["meta"]["default"] == 0.9

        update = "await ctx.get('settings').update('ctxfold', input); await ctx.get('loader').await(); return null"
        with host.create("s") as session:
            assert offered(session.say("Hello.")) >= TOOLS
            host.evaluate(update, {"checkpoint": {"toolName": "mark"}})
            assert offered(session.say("Again.")) & {"mark", "checkpoint"} == {"mark"}
            assert session.command("/rescue status")["kind"] == "success"
        with pytest.raises(HostError, match="fitRatio must be a number from"):
            host.evaluate(update, {"fitRatio": 3})
    with latest_home.start() as host, host.create("t") as session:
        assert "mark" in offered(session.say("Hello."))


def test_switching_the_digest_off_gives_the_host_its_compaction_back(latest_home):
    dsh(latest_home, "plugin", "--profile", "sdk", "add", plugin.tarball())
    update = "await ctx.get('settings').update('ctxfold', input); await ctx.get('loader').await(); return null"
    with latest_home.start() as host, host.create("s") as session:
        for is_on in (True, False):
            host.evaluate(update, {"digestCompaction": is_on})
            for turn in range(7):
                session.say(texts.prose(Random(turn), 30_000))
            assert session.command("/compact")["text"].startswith("Compacted")
            assert latest_home.model.requests[-1].summarising != is_on
