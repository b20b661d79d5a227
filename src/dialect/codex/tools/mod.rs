//! Codex's tools, in its files and in its requests alike.
//!
//! Most of its models call them from a [`script`], and each [`result`] comes in a wrapping.

mod order;
mod result;
mod script;

use serde_json::{Value, json};

use self::result::{Gives, Wrapping};
use crate::model::{Call, Opened, Profile, Tool};

/// Whoever speaks the Responses API may be Codex. Any other's calls are left as they are.
pub(crate) fn profile() -> Profile {
    Profile {
        open: Some(open),
        ..Profile::default()
    }
}

fn open(name: &str, arguments: &str) -> Option<Opened> {
    // Other agents have an `exec` too, which takes JSON.
    if name == "exec" && !arguments.trim_start().starts_with('{') {
        return Some(open_script(arguments));
    }
    let gives = Gives::of(name)?;
    let value = serde_json::from_str(arguments).unwrap_or_else(|_| arguments.into());
    Some(Opened {
        calls: vec![call(name, &value)],
        packet: Box::new(Wrapping::Plain(gives)),
    })
}

/// The calls that the script surely makes, and then the script itself if it may do more, or if it is unsure whose
/// results it prints.
fn open_script(source: &str) -> Opened {
    let script = script::read(source);
    let (mut calls, mut inside) = (Vec::new(), Vec::new());
    for (name, value) in script.calls {
        calls.push(call(&name, &value));
        inside.push(Gives::of(&name).unwrap_or(Gives::Text));
    }
    let speakers = inside.iter().filter(|it| **it != Gives::Patch).count();
    if script.may_do_more || calls.is_empty() || speakers > 1 && !script.keeps_order {
        calls.push(Call {
            name: "exec".into(),
            arguments: json!({ "code": source }).to_string(),
            tool: Some(Tool::Script),
        });
        inside.push(Gives::Anything);
    }
    let prints_each = script.prints_each;
    Opened {
        calls,
        packet: Box::new(Wrapping::Script {
            inside,
            prints_each,
        }),
    }
}

fn call(name: &str, given: &Value) -> Call {
    let (tool, arguments) = respelled(name, given).unzip();
    let arguments = match arguments.as_ref().unwrap_or(given) {
        Value::String(text) => text.clone(),
        value => value.to_string(),
    };
    Call {
        name: name.into(),
        arguments,
        tool,
    }
}

/// What a tool is for, and its arguments under the usual keys, where Codex has its own.
fn respelled(name: &str, given: &Value) -> Option<(Tool, Value)> {
    let text = |key| given.get(key).and_then(Value::as_str);
    let agent = || text("target").map(agent_name);
    Some(match name {
        "update_plan" => {
            let steps = given.get("plan")?.as_array()?.iter();
            let todo =
                |it: &Value| json!({ "content": it.get("step"), "status": it.get("status") });
            (
                Tool::Todos,
                json!({ "todos": Value::from_iter(steps.map(todo)) }),
            )
        }
        "apply_patch" => (Tool::Edit, json!({ "patch": given.as_str()? })),
        "write_stdin" => {
            let session = given.get("session_id")?.to_string();
            match text("chars").filter(|typed| !typed.is_empty()) {
                Some(typed) => (Tool::Send, json!({ "job_id": session, "message": typed })),
                None => (Tool::Poll, json!({ "job_id": session })),
            }
        }
        "wait" => {
            let stops = given.get("terminate") == Some(&Value::Bool(true));
            let tool = if stops { Tool::Stop } else { Tool::Poll };
            (tool, json!({ "job_id": result::cell(text("cell_id")?) }))
        }
        "spawn_agent" => {
            let task = json!({ "description": text("task_name"), "prompt": text("message")? });
            (Tool::Delegate, task)
        }
        // Many agents have a tool of this name, and there the addressee matters.
        "send_message" if !text("target")?.starts_with("/root") => return None,
        "send_message" | "followup_task" | "send_input" => {
            let mail = json!({ "agent_id": agent()?, "message": text("message")? });
            (Tool::Send, mail)
        }
        "interrupt_agent" | "close_agent" => (Tool::Stop, json!({ "agent_id": agent()? })),
        "wait_agent" => (Tool::LookUp, given.clone()),
        "create_goal" | "goals__create_goal" => (Tool::Goal, given.clone()),
        _ => return None,
    })
}

/// An agent is known by a path such as `/root/review`, or by the end of that alone.
pub(super) fn agent_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
