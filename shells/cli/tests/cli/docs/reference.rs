//! The reference's tables, made from what the code declares.

use clap::{Arg, CommandFactory};
use ctxfold::Config;
use ctxfold::tools::Offer;
use ctxfold_cli::Cli;
use serde_json::Value;

use super::{keep_current, root};

/// Fills the part of a page that stands between its two marks.
fn generate(page: &str, text: &str) {
    let (start, end) = ("<!-- generated -->\n", "<!-- end -->");
    let path = root().join("docs/reference").join(page);
    let stored = std::fs::read_to_string(&path).unwrap();
    let (before, rest) = stored.split_once(start).unwrap();
    let (_, after) = rest.split_once(end).unwrap();
    keep_current(&path, &format!("{before}{start}{text}\n{end}{after}"));
}

fn table<const N: usize>(head: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| {
        let cells = cells.map(|cell| cell.replace('|', "\\|"));
        format!("| {} |\n", cells.join(" | "))
    };
    let rows = String::from_iter(rows.into_iter().map(line));
    format!(
        "{}|{}\n{rows}",
        line(head.map(String::from)),
        "---|".repeat(N)
    )
}

/// `` `a`, `b` ``.
fn listed<T: ToString>(names: impl IntoIterator<Item = T>) -> String {
    let names = names.into_iter().map(|it| format!("`{}`", it.to_string()));
    Vec::from_iter(names).join(", ")
}

fn spelled(argument: &Arg) -> String {
    argument.to_string().replace(['<', '>'], "")
}

fn help(argument: &Arg) -> String {
    let help = argument.get_help().map(ToString::to_string);
    match argument.get_default_values() {
        [default] if argument.get_action().takes_values() => {
            format!("{} [default: {}]", help.unwrap(), default.display())
        }
        _ => help.unwrap(),
    }
}

#[test]
fn commands() {
    let mut program = Cli::command().disable_help_subcommand(true);
    program.build();
    let is_own = |it: &&Arg| !it.is_positional() && !it.is_global_set() && it.get_id() != "help";

    // A flag that several commands share stands once.
    let mut flags: Vec<(String, String, Vec<&str>)> = Vec::new();
    let mut commands = Vec::new();
    for command in program.get_subcommands() {
        let mut usage = vec![command.get_name().to_owned()];
        usage.extend(command.get_positionals().map(spelled));
        let about = command.get_about().unwrap().to_string();
        commands.push([listed([usage.join(" ")]), about]);
        for flag in command.get_arguments().filter(is_own) {
            let (name, help) = (spelled(flag), help(flag));
            match flags.iter_mut().find(|it| it.0 == name && it.1 == help) {
                Some((.., users)) => users.push(command.get_name()),
                None => flags.push((name, help, vec![command.get_name()])),
            }
        }
    }
    let global = program.get_arguments().filter(|it| it.is_global_set());
    flags.extend(global.map(|flag| (spelled(flag), help(flag), vec!["all"])));
    let flags = flags
        .into_iter()
        .map(|(name, help, users)| [listed([name]), users.join(", "), help]);

    let commands = table(["command", "does"], commands);
    let flags = table(["flag", "of", "means"], flags);
    generate("commands.md", &format!("{commands}\n## Flags\n\n{flags}"));
}

/// A value as it is typed, or the items of a list.
fn values(value: &Value) -> String {
    let items = value
        .as_array()
        .map_or(std::slice::from_ref(value), |it| it);
    let items = items.iter().filter(|it| !it.is_null());
    listed(items.map(|it| it.as_str().map_or(it.to_string(), String::from)))
}

fn settings_of(schema: &Value, prefix: &str) -> Vec<[String; 3]> {
    let mut rows = Vec::new();
    for (key, rule) in schema["properties"].as_object().unwrap() {
        if rule["type"] == "object" {
            rows.extend(settings_of(rule, &format!("{key}.")));
            continue;
        }
        let least = rule.get("x-floor").unwrap_or(&rule["minimum"]);
        let range = match (rule.get("enum"), rule.get("maximum")) {
            (Some(words), _) => format!(" One of {}.", values(words)),
            (_, Some(most)) => format!(" From {least} to {most}."),
            _ if least.as_f64() > Some(1.0) => format!(" At least {least}."),
            _ => String::new(),
        };
        let meaning = rule["description"].as_str().unwrap().to_owned() + &range;
        let key = listed([format!("{prefix}{key}")]);
        rows.push([key, values(&rule["default"]), meaning]);
    }
    rows
}

#[test]
fn settings() {
    let rows = settings_of(&Config::schema(), "");
    generate("settings.md", &table(["key", "default", "means"], rows));
}

#[test]
fn tools() {
    let offer = Offer::of(&Config::default());
    let tools = offer.tools.into_iter().map(|tool| {
        let arguments = listed(tool.parameters["properties"].as_object().unwrap().keys());
        [listed([tool.name]), arguments, tool.description]
    });
    let commands = offer.commands.into_iter().map(|command| {
        let usage = format!("/{} {}", command.name, command.hint.unwrap_or_default());
        [listed([usage.trim_end()]), command.description.into()]
    });
    let tools = table(["tool", "arguments", "the model is told"], tools);
    let commands = table(["command", "does"], commands);
    generate("tools.md", &format!("{tools}\n{commands}"));
}
