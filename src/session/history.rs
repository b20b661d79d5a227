//! Reading text back from the shell's log, one event at a time.

use std::borrow::Cow;

use super::{Id, Node, Session};
use crate::model::{Body, Directive, Kind, Message, Seq, Todo};

/// The shell's copy of the log. The engine keeps no text, and asks for an event when it needs one.
///
/// A `Vec` of rows is a log, where each row holds one event (formats 2 to 4).
pub trait Log {
    /// The JSON of the event with this seq.
    fn event(&self, seq: Seq) -> Option<Cow<'_, [u8]>>;

    /// The event itself, where the engine is its own shell and there are no rows.
    #[doc(hidden)]
    fn typed(&self, _seq: Seq) -> Option<Typed> {
        None
    }
}

/// An event that is already read. Only the engine can make one.
pub struct Typed(pub(crate) Body);

impl<Row: AsRef<[u8]>> Log for Vec<Row> {
    fn event(&self, seq: Seq) -> Option<Cow<'_, [u8]>> {
        self.get(usize::try_from(seq.0).ok()?)
            .map(|row| row.as_ref().into())
    }
}

/// The half of a dialect that reads events back.
pub(crate) trait Reader {
    /// What the event with this seq holds.
    fn body(&self, seq: Seq, log: &dyn Log) -> Option<Body>;
}

/// A session together with its text.
#[derive(Clone, Copy)]
pub(crate) struct History<'a> {
    pub session: &'a Session,
    pub log: &'a dyn Log,
    pub reader: &'a dyn Reader,
}

impl<'a> History<'a> {
    /// The messages of a surface event or a script's call (one), or of an inbox event (any number).
    pub fn messages(&self, seq: Seq) -> Vec<Message> {
        match self.body(seq) {
            Some(Body::Node { message, .. } | Body::Inner(message)) => vec![message],
            Some(Body::Inbox(messages)) => messages,
            _ => Vec::new(),
        }
    }

    /// A node's message as it stands on the surface.
    pub fn message(&self, node: &Node) -> Option<Message> {
        self.messages(node.seq).pop()
    }

    /// A node's message before any cut on its way in, and the event that holds it.
    pub fn whole_message(&self, node: &Node) -> Option<(Seq, Message)> {
        let Some(inbox) = node.whole_in else {
            return Some((node.seq, self.message(node)?));
        };
        let is_it = |message: &Message| message.id.as_deref().map(Id::of) == Some(node.id);
        Some((inbox, self.messages(inbox).into_iter().find(is_it)?))
    }

    /// What these nodes stand for, in the order in which it was said.
    ///
    /// Every replacement gives way to what it shadowed. A summary or a report, whose own words are
    /// worth keeping, stays and follows its originals.
    pub fn originals(&self, nodes: &[&'a Node]) -> Vec<&'a Node> {
        let mut newest_first = Vec::with_capacity(nodes.len());
        let mut stack = nodes.to_vec();
        while let Some(node) = stack.pop() {
            if node.shadowed.is_empty() || matches!(node.kind, Kind::Summary | Kind::Report) {
                newest_first.push(node);
            }
            stack.extend(
                node.shadowed
                    .iter()
                    .filter_map(|seq| self.session.surface.node(*seq)),
            );
        }
        newest_first.reverse();
        newest_first
    }

    /// The session's newest to-do list, and its seq.
    pub fn todos(&self) -> Option<(Seq, Vec<Todo>)> {
        let seq = *self.session.todo_lists.last()?;
        if let Body::Todos(todos) = self.body(seq)? {
            Some((seq, todos))
        } else {
            None
        }
    }

    /// The user's notes that stand, oldest first.
    pub fn user_notes(&self) -> Vec<(Seq, String)> {
        let notes = self.session.steering.notes();
        notes
            .filter_map(|(_, seq)| Some((seq, self.note(seq)?)))
            .collect()
    }

    /// The text of the user's note in this event.
    pub fn note(&self, seq: Seq) -> Option<String> {
        match self.body(seq)? {
            Body::Directive(Directive::Note(text)) => Some(text),
            _ => None,
        }
    }

    pub fn body(&self, seq: Seq) -> Option<Body> {
        self.reader.body(seq, self.log)
    }
}
