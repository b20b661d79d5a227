//! Gemini's own API: a content has `parts`, each known by the field that holds its data. Calls need no ids.
//!
//! Every field may also be spelled in snake case.

use super::content::{self, Typed};
use super::json::{self, Object};
use super::reading::{self, Draft, Reading};
use super::{Grammar, Rates, Unreadable, kinds};
use crate::model::{Block, Kind};

pub(super) static GRAMMAR: Grammar = Grammar {
    system_keys: &["systemInstruction", "system_instruction"],
    pairs_in_order: true,
    read,
    read_system: |draft, prompt| match Object::parse(prompt) {
        Some(content) => parts(&content)?.iter().try_for_each(|it| part(draft, it)),
        None => draft.content(Some(prompt)),
    },
    shortened,
    respelled,
    ..Grammar::PLAIN
};

const RESULT: &str = "functionResponse";

/// What kind of part an object is, and the field that holds its data.
pub(super) fn kind_of<'o>(part: &'o Object) -> Option<(String, &'o str)> {
    let mut keys = part.keys().map(|key| (camel_case(key), key));
    keys.find(|(kind, _)| kinds::part_rule(kind).is_some())
}

fn camel_case(key: &str) -> String {
    let mut words = key.split('_');
    let mut camel = words.next().unwrap_or_default().to_owned();
    for mut letters in words.map(str::chars) {
        camel.extend(letters.next().map(|it| it.to_ascii_uppercase()));
        camel.extend(letters);
    }
    camel
}

fn data<'a>(part: &Object<'a>) -> Option<Object<'a>> {
    part.object(kind_of(part)?.1)
}

fn parts<'a>(content: &Object<'a>) -> Result<Vec<Typed<'a>>, Unreadable> {
    let list = match content.get("parts") {
        // The API takes one part in place of a list.
        Some(one) if one.starts_with('{') => vec![one],
        Some(list) => json::elements(list).ok_or("its `parts` is not a list")?,
        None if content.has("content") => {
            return Err("this API has `parts`, and no `content`".into());
        }
        None => Vec::new(),
    };
    let typed = list.into_iter().map(|part| {
        let object = Object::parse(part).ok_or("a part is not an object")?;
        let kind = kind_of(&object).map(|(kind, _)| kind).unwrap_or_default();
        Ok(Typed { kind, object })
    });
    typed.collect()
}

fn read(item: &Object, rates: Rates) -> Result<Vec<Reading>, Unreadable> {
    let role = item.string("role").filter(|role| !role.is_empty());
    let role = match role.as_deref().unwrap_or("user") {
        "model" => "assistant",
        "function" | "tool" => "user",
        role => role,
    };
    let list = parts(item)?;
    let read = |run: &[Typed], is_result| {
        let mut draft = Draft::new(item.json, rates);
        if let ([response], true) = (run, is_result) {
            return result(draft, &response.object);
        }
        run.iter().try_for_each(|it| part(&mut draft, it))?;
        let mut reading = draft.spoken(role)?;
        // A streamed reply is stored a content to a chunk.
        reading.is_in_a_run = reading.message.kind == Kind::Assistant;
        Ok(reading)
    };
    if role == "user" && list.iter().any(|part| part.kind == RESULT) {
        reading::split(item, &list, RESULT, read)
    } else {
        Ok(vec![read(&list, false)?])
    }
}

fn part<'a>(draft: &mut Draft<'a>, part: &Typed<'a>) -> Result<(), Unreadable> {
    let object = &part.object;
    match part.kind.as_str() {
        "text" if object.get("thought") == Some("true") => {
            draft.push(Block::Reasoning(object.required("text", "a thought")?));
        }
        "functionCall" => {
            let call = data(object).ok_or("a `functionCall` is not an object")?;
            draft.push(Block::Call {
                id: call.string("id").unwrap_or_default(),
                name: call.required("name", "a `functionCall`")?,
                arguments: call.text("args").unwrap_or_default(),
            });
        }
        RESULT => return Err("a `functionResponse` stands outside a user's turn".into()),
        "toolCall" | "toolResponse" => {
            draft.other(object);
            let data = data(object).ok_or("a server's tool call is not an object")?;
            draft.obey(kinds::of_block(&part.kind), &data);
        }
        // A stream may end in a part that is only a signature.
        "" if object.keys().all(|key| key.starts_with("thought")) => {}
        _ => draft.block(part)?,
    }
    Ok(())
}

fn result<'a>(mut draft: Draft<'a>, part: &Object<'a>) -> Result<Reading, Unreadable> {
    let result = data(part).ok_or("a `functionResponse` is not an object")?;
    let response = result.object("response");
    // A response is an object, so a plain text comes wrapped in one field.
    let wrapped = response.as_ref().and_then(|response| {
        let mut keys = response.keys();
        response.string(keys.next().filter(|_| keys.next().is_none())?)
    });
    draft.text(wrapped.or_else(|| result.text("response")));
    parts(&result)?.iter().try_for_each(|it| draft.block(it))?;
    draft.reading.message.failed = response.is_some_and(|it| it.has("error"));
    draft.reading.tool = Some(result.required("name", "a `functionResponse`")?);
    Ok(draft.result(result.string("id").unwrap_or_default()))
}

/// The JSON of the text of ctxfold's content, and of its attachments.
fn text_and_files(content: &str) -> Option<(&str, Vec<&str>)> {
    let Some(blocks) = content::typed(content).ok()? else {
        return Some((content, Vec::new()));
    };
    let (text, files) = blocks.split_first()?;
    Some((
        text.object.get("text")?,
        files.iter().map(|it| it.object.json).collect(),
    ))
}

fn shortened(part: &Object, content: &str) -> Option<String> {
    let (text, files) = text_and_files(content)?;
    let result = data(part)?;
    let failed = result.object("response").is_some_and(|it| it.has("error"));
    let key = if failed { "error" } else { "output" };
    let mut new = Object::parse(&result.without(&["parts"]))?
        .with("response", &format!(r#"{{"{key}":{text}}}"#));
    if !files.is_empty() {
        new = Object::parse(&new)?.with("parts", &format!("[{}]", files.join(",")));
    }
    Some(part.with(kind_of(part)?.1, &new))
}

fn respelled(item: &Object) -> Option<String> {
    let (text, files) = text_and_files(item.get("content")?)?;
    let files: String = files.iter().flat_map(|file| [",", file]).collect();
    Some(format!(
        r#"{{"role":"user","parts":[{{"text":{text}}}{files}]}}"#
    ))
}
