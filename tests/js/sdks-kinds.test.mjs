// Each kind of item and block in the SDKs' types must be in kinds.json. A test in Rust holds that file against the
// engine's rules, so a new kind fails one of the two until someone has decided whether it stays.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import ts from "typescript";

const decided = JSON.parse(readFileSync("kinds.json", "utf8"));

/** The members of a type that a declaration file exports, and the checker that knows them. */
function exported(file) {
  const path = `node_modules/${file}`;
  const options = { noLib: true, noResolve: true, types: [] };
  const program = ts.createProgram([path], options);
  const checker = program.getTypeChecker();
  const module = checker.getSymbolAtLocation(program.getSourceFile(path));
  const type = (name) =>
    checker.getDeclaredTypeOfSymbol(
      checker.tryGetMemberInModuleExports(name, module),
    );
  const members = (union) => union.types ?? [union];
  return {
    /** The values of `type` in these unions. */
    kinds: (...names) =>
      names
        .flatMap((name) => members(type(name)))
        .flatMap((it) =>
          members(checker.getTypeOfSymbol(it.getProperty("type"))),
        )
        .map((literal) => literal.value),
    /** The same, for the blocks that an interface lists in its `content`. */
    inner: (name) => {
      const [field] = type(name).getProperty("content").declarations;
      return field.type.getText().match(/\w+Param\b/g);
    },
    fields: (name) =>
      type(name)
        .getProperties()
        .map((field) => field.name),
  };
}

function assertDecided(kinds, list, least) {
  assert.ok(kinds.length >= least, "the types were not understood");
  const open = kinds.filter((kind) => !decided[list].includes(kind));
  assert.deepEqual(open, [], `decide on these in src/dialect/api/kinds.rs`);
}

test("every block of Anthropic Messages is decided", () => {
  const sdk = exported(
    "@anthropic-ai/sdk/resources/beta/messages/messages.d.ts",
  );
  const inResults = sdk.inner("BetaToolResultBlockParam");
  assertDecided(sdk.kinds("BetaContentBlockParam", ...inResults), "blocks", 25);
});

test("every item and block of Responses is decided", () => {
  const sdk = exported("openai/resources/responses/responses.d.ts");
  assertDecided(sdk.kinds("ResponseInputItem"), "items", 30);
  const blocks = sdk.kinds(
    "ResponseInputContent",
    "ResponseUserInputContent",
    "ResponseFunctionCallOutputItem",
    "ResponseOutputText",
    "ResponseOutputRefusal",
  );
  assertDecided(blocks, "blocks", 10);
});

test("every block of Chat Completions is decided", () => {
  const sdk = exported("openai/resources/chat/completions/completions.d.ts");
  const unions = [
    "ChatCompletionContentPart",
    "ChatCompletionContentPartRefusal",
  ];
  assertDecided(sdk.kinds(...unions), "blocks", 5);
});

test("every field of Gemini's parts is decided", () => {
  const fields = exported("@google/genai/dist/genai.d.ts").fields("Part");
  const kinds = fields.filter((field) => !decided.besideParts.includes(field));
  assertDecided(kinds, "parts", 10);
});
