"""What a person sees of the plugin in the host's web client. Screenshots are left in target/screenshots."""

import re
from random import Random

from playwright.sync_api import expect

from harness import Call, Reply, logs, texts


def open_settings(page, plugins="Plugins"):
    page.get_by_role("button", name=plugins, exact=True).click()
    page.get_by_role("button", name=re.compile("ctxfold")).first.click()


def field(page, key):
    return page.locator(f"[name='{key}']")


def open_chat(page):
    page.get_by_text("Choose workspace").first.click()
    page.get_by_role("button", name="Open", exact=True).click()


def say(page, model, text, answer):
    model.script.append(Reply(answer))
    editor = page.locator("[contenteditable=true]").last
    editor.fill(text)
    editor.press("Enter")
    expect(page.get_by_text(answer, exact=True)).to_be_visible()


def test_a_setting_is_explained_saved_and_in_force_after_a_restart(web):
    model = web.home.model
    with web.page() as page:
        page.get_by_text("Continue", exact=True).click()
        open_settings(page)
        expect(field(page, "fitRatio")).to_be_hidden()
        field(page, "window").fill("32")
        page.get_by_role("button", name="Save").click()
        row = page.locator("label", has=field(page, "window"))
        expect(row.get_by_role("alert")).to_have_text(
            "Give a whole number of at least 1000."
        )
        web.photograph(page, "settings")

        field(page, "window").fill("")
        page.get_by_text("Checkpoint and rewind", exact=True).click()
        field(page, "checkpoint.toolName").fill("mark")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("Saved.")).to_be_visible()

    with web.page() as page:
        open_chat(page)
        say(page, model, "Hello.", "Good morning.")
    tools = {tool["name"] for tool in model.requests[-1].body["tools"]}
    assert tools & {"mark", "checkpoint"} == {"mark"}


def test_the_settings_speak_the_clients_language(web):
    with web.page("zh-CN") as page:
        page.get_by_text("继续", exact=True).click()
        open_settings(page, "插件")
        expect(page.get_by_text("压缩时不调用模型")).to_be_visible()
        expect(page.get_by_role("button", name="保存")).to_be_visible()
        web.photograph(page, "settings-zh")


def test_a_folds_marker_says_how_much_was_folded_and_reads_as_text(web):
    model = web.home.model
    model.window, model.refusal = 32_000, "anthropic"
    for part in range(14):
        path = web.home.root / f"__part{part}__.txt"
        path.write_text(texts.prose(Random(part), 7_000))
        call = Call("read", {"file_path": str(path)})
        model.script.append(Reply(f"Reading part {part}.", calls=[call]))
    with web.page() as page:
        page.get_by_text("Continue", exact=True).click()
        open_chat(page)
        say(page, model, "Read every part.", "All parts are read.")
        page.get_by_text("Completed in").first.click()
        for group in page.get_by_role("button", name="Read files").all():
            group.click()
        page.get_by_role("button", name=re.compile("compacted", re.I)).first.click()
        headline = page.get_by_text("ctxfold folded").first
        headline.evaluate("it => it.scrollIntoView({ block: 'center' })")
        web.photograph(page, "marker")
        told, shown = headline.inner_text(), page.locator("body").inner_text()

    log = next(web.home.root.glob("sessions/*/*/session.v4.jsonl.zstd"))
    replaced = [it["data"].get("shadowedSeqs", []) for it in logs.read(log)[1:]]
    assert f"folded {sum(map(len, replaced))} older messages" in told
    assert "<ctxfold-digest" not in shown
    digest = shown[shown.index(told) :].partition("\nReading part")[0]
    assert "__part0__.txt" in digest
    assert "<ctxfold-digest" in model.requests[-1].text
