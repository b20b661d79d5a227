"""The npm package in a page, loaded as it is, with no bundler."""

from harness import ROOT

PACKAGE = ROOT / "target/package-js/ctxfold"
# The package hashes keys with `crypto.subtle`, which only a secure origin has. Nothing leaves the browser.
ORIGIN = "https://page.invalid"

RESCUE = """async () => {
  const { createFetch } = await import("/lib/index.js");
  const turns = Array.from({ length: 60 }, (_, nth) => [
    { role: "user", content: `Check part ${nth}.` },
    { role: "assistant", content: "The sums agree. ".repeat(200) },
  ]);
  const messages = [...turns.flat(), { role: "user", content: "What is left?" }];
  const response = await createFetch()("/v1/chat/completions", {
    method: "POST",
    headers: { authorization: "Bearer none", "content-type": "application/json" },
    body: JSON.stringify({ model: "m", messages }),
  });
  return (await response.json()).choices[0].message.content;
}"""


def test_a_page_rescues_a_conversation(browser):
    bodies = []

    def complete(route):
        bodies.append(route.request.post_data)
        if len(bodies[-1]) < 64_000:
            route.fulfill(json={"choices": [{"message": {"content": "Done."}}]})
        else:
            message = "prompt is too long: 48000 tokens > 16000 maximum"
            route.fulfill(status=400, json={"error": {"message": message}})

    def serve(route):
        route.fulfill(path=PACKAGE / route.request.url.removeprefix(f"{ORIGIN}/"))

    with browser.new_context() as context:
        context.route(f"{ORIGIN}/**", serve)
        context.route(f"{ORIGIN}/v1/**", complete)
        page = context.new_page()
        page.goto(f"{ORIGIN}/package.json")
        assert page.evaluate(RESCUE) == "Done."
    assert ["<ctxfold-digest" in body for body in bodies] == [False, True]
