//! The tools that a request declares, in its `tools` or in an item. A deferred one costs nothing until it is loaded.

use std::collections::BTreeMap;

use serde_json::Value;

use super::json::{self, Object};
use super::layout::Layout;

/// The fields besides the messages that a model is charged for.
pub(super) const FIXED_KEYS: [&str; 4] = ["tools", "functions", "response_format", "text"];
/// The fields in which a tool holds others.
const GROUPS: [&str; 3] = ["tools", "functionDeclarations", "function_declarations"];

/// What every request carries besides its messages.
#[derive(Default)]
pub(crate) struct Fixed {
    pub texts: Vec<String>,
    pub tool_names: Vec<String>,
    /// What each deferred tool would cost.
    pub(super) deferred: BTreeMap<String, u64>,
}

impl Fixed {
    pub(super) fn read(layout: &Layout) -> Self {
        let mut fixed = Self::default();
        for field in FIXED_KEYS.into_iter().filter_map(|key| layout.field(key)) {
            let Ok(mut value) = serde_json::from_str::<Value>(field) else {
                fixed.texts.push(field.into());
                continue;
            };
            value.sort_all_objects();
            fixed.take(&mut value);
            fixed.texts.push(value.to_string());
        }
        fixed
    }

    /// Notes the tools of a list, and takes the deferred ones out of it.
    fn take(&mut self, tools: &mut Value) {
        let Some(tools) = tools.as_array_mut() else {
            return;
        };
        tools.retain_mut(|tool| {
            let name = tool.get("function").unwrap_or(tool).get("name");
            let name = name.and_then(Value::as_str).map(String::from);
            self.tool_names.extend(name.clone());
            let config = tool.get("default_config").unwrap_or(tool);
            if config.get("defer_loading") == Some(&Value::Bool(true)) {
                let tokens = crate::text::estimate(tool.to_string());
                self.deferred.extend(name.map(|name| (name, tokens)));
                return false;
            }
            for key in GROUPS {
                tool.get_mut(key).into_iter().for_each(|it| self.take(it));
            }
            true
        });
    }

    fn of_item(item: &Object) -> Option<(Self, Value)> {
        let mut tools = serde_json::from_str(item.get("tools")?).ok()?;
        let mut fixed = Self::default();
        fixed.take(&mut tools);
        Some((fixed, tools))
    }
}

/// The tools that an item declares.
pub(super) fn names(item: &Object) -> Vec<String> {
    Fixed::of_item(item).map_or_else(Vec::new, |(fixed, _)| fixed.tool_names)
}

/// An item that declares deferred tools, without them. Those that a search has found are loaded.
pub(super) fn without_deferred(item: &Object) -> Option<String> {
    (item.get("type")? == "\"additional_tools\"").then_some(())?;
    let (fixed, tools) = Fixed::of_item(item)?;
    (!fixed.deferred.is_empty()).then(|| json::compact(&item.with("tools", &tools.to_string())))
}

/// The deferred tools that a block loads.
pub(super) fn references(block: &Object) -> Vec<String> {
    let found = block.object("content");
    let found = found.and_then(|it| json::elements(it.get("tool_references")?));
    let found = found.into_iter().flatten().filter_map(Object::parse);
    let added = block.object("tool").and_then(|tool| tool.string("name"));
    let added = added.filter(|_| block.get("type") == Some("\"tool_addition\""));
    let names = found.filter_map(|it| it.string("tool_name"));
    names
        .chain(block.string("tool_name"))
        .chain(added)
        .collect()
}
