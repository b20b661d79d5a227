//! Claude Code, as far as its file goes. It shares nothing with the dialect.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

#[derive(Clone, Default)]
pub struct Host {
    pub rows: Vec<Value>,
    /// The row that the next one follows.
    leaf: Value,
    names: usize,
}

impl Host {
    /// A word that stands nowhere else.
    pub fn name(&mut self) -> String {
        self.names += 1;
        format!("zq{}qz", self.names)
    }

    pub fn add_below(&mut self, parent: Value, mut row: Value) -> Value {
        self.leaf = self.name().into();
        let shared =
            json!({ "sessionId": "s", "version": "2.1.0", "cwd": "/p", "isSidechain": false });
        let fields = row.as_object_mut().unwrap();
        fields.extend(shared.as_object().unwrap().clone());
        (row["uuid"], row["parentUuid"]) = (self.leaf.clone(), parent);
        self.rows.push(row);
        self.leaf.clone()
    }

    pub fn add(&mut self, row: Value) -> Value {
        self.add_below(self.leaf.clone(), row)
    }

    /// A new process takes the file up.
    pub fn reopen(&mut self) {
        let last = self.context().pop();
        self.leaf = last.map_or(Value::Null, |row| row["uuid"].clone());
    }

    pub fn go_back_to(&mut self, leaf: Value) {
        let pointer = json!({ "type": "last-prompt", "leafUuid": leaf, "explicit": true });
        self.rows.push(pointer);
        self.leaf = leaf;
    }

    pub fn compact(&mut self, kept: &[Value]) {
        let (boundary, text) = (self.rows.len(), self.name());
        let row = json!({ "type": "system", "subtype": "compact_boundary", "logicalParentUuid": self.leaf });
        self.add_below(Value::Null, row);
        let message = json!({ "role": "user", "content": text });
        let anchor =
            self.add(json!({ "type": "user", "isCompactSummary": true, "message": message }));
        let uuids: Vec<&Value> = kept.iter().map(|row| &row["uuid"]).collect();
        if let Some(&tail) = uuids.last() {
            let listed = json!({ "anchorUuid": anchor, "uuids": uuids });
            self.rows[boundary]["compactMetadata"] = json!({ "preservedMessages": listed });
            self.leaf = tail.clone();
        }
    }

    /// The rows that it would resume with.
    pub fn context(&self) -> Vec<Value> {
        let name = |uuid: &Value| uuid.as_str().unwrap_or_default().to_owned();
        let is_boundary = |row: &Value| row["subtype"] == "compact_boundary";
        let start = self.rows.iter().rposition(is_boundary).unwrap_or(0);
        let (earlier, later) = self.rows.split_at(start);
        let mut rows: Vec<Value> = later.to_vec();
        let listed = later
            .first()
            .map(|it| &it["compactMetadata"]["preservedMessages"]);
        if let Some(uuids) = listed.and_then(|it| it["uuids"].as_array()) {
            let mut parent = listed.unwrap()["anchorUuid"].clone();
            for (nth, uuid) in uuids.iter().enumerate() {
                let mut row = earlier
                    .iter()
                    .find(|it| it["uuid"] == *uuid)
                    .unwrap()
                    .clone();
                row["parentUuid"] = std::mem::replace(&mut parent, uuid.clone());
                // They stand behind the boundary and its summary.
                rows.insert(2 + nth, row);
            }
        }
        let last = rows
            .iter()
            .rev()
            .find_map(|it| it.get("uuid").or(it.get("leafUuid")));
        let by_uuid: BTreeMap<_, _> = rows.iter().map(|it| (name(&it["uuid"]), it)).collect();
        let (mut chain, mut next) = (BTreeSet::new(), last.filter(|it| !it.is_null()));
        while let Some(row) = next.and_then(|uuid| by_uuid.get(&name(uuid))) {
            chain.insert(name(&row["uuid"]));
            next = Some(&row["parentUuid"]).filter(|it| !it.is_null());
        }
        let is_on = |row: &&Value| chain.contains(&name(&row["uuid"]));
        let replies = rows
            .iter()
            .filter(is_on)
            .filter_map(|it| it["message"].get("id"));
        let replies: Vec<&Value> = replies.collect();
        let is_in_a_reply = |row: &&Value| replies.contains(&&row["message"]["id"]);
        let calls: Vec<&Value> = rows
            .iter()
            .filter(is_in_a_reply)
            .map(|it| &it["uuid"])
            .collect();
        let answers = |row: &Value| result(row).is_some() && calls.contains(&&row["parentUuid"]);
        let counts = |row: &&Value| is_on(row) || is_in_a_reply(row) || answers(row);
        rows.iter().filter(counts).cloned().collect()
    }
}

pub fn call(row: &Value) -> Option<&str> {
    row["message"]["content"][0]["id"].as_str()
}

pub fn result(row: &Value) -> Option<&str> {
    row["message"]["content"][0]["tool_use_id"].as_str()
}

/// What the model reads of a row, but for thinking.
pub fn text(row: &Value) -> Option<String> {
    let content = row["message"].get("content");
    let content = content.or(row["rendered"][0].get("content"))?;
    let block = &content[0];
    let text = [
        content,
        &block["text"],
        &block["content"],
        &block["input"]["command"],
    ];
    let text = text.into_iter().find_map(Value::as_str)?;
    (row["isApiErrorMessage"] != true).then(|| text.into())
}
