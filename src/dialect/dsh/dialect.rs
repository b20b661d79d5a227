//! One DSH session as the machine sees it: its header, its open bracket and its standing under the load rules.

use serde_json::Value;
use serde_json::value::RawValue;

use super::entry::Entry;
use super::facts::{Bracket, Fact};
use super::header::Header;
use super::price::Priced;
use super::rules::{Finding, Rules};
use super::write::{self, Writer};
use super::{profile, read};
use crate::dialect::row::Parsed;
use crate::dialect::{Dialect, Events, ParsedRow, Transaction, Written};
use crate::model::{
    Abilities, Body, Change, Content, Directive, Error, Message, Profile, Replaced, Seq,
};
use crate::session::{History, Log, Meter, Node, Reader, Session};

pub(crate) struct Dsh {
    pub header: Header,
    pub(super) rules: Rules,
    /// The compaction that is open.
    bracket: Option<Bracket>,
    /// The newest `request/header`.
    request: Option<Seq>,
    /// The first fault for which the host refuses the log. Resuming can withdraw one: see [`Rules`].
    fault: Option<Finding>,
}

impl Dsh {
    pub fn new(header: Header) -> Self {
        Self {
            rules: Rules::new(header.format),
            header,
            bracket: None,
            request: None,
            fault: None,
        }
    }

    /// The session of this header, before its first event.
    pub fn session(&self, meter: Meter) -> Session {
        Session::new(self.header.id.clone(), self.header.cwd.clone(), meter)
    }

    /// Judges the next entry, and hands it to `session`.
    pub fn take(&mut self, entry: &Entry, session: &mut Session) -> Result<(), Error> {
        self.admit(entry, session)?;
        session.apply(entry)
    }

    /// Judges the entry that `session` is about to take. After an `Ok` it will, and an `Err` changes nothing.
    fn admit(&mut self, entry: &Entry, session: &Session) -> Result<(), Error> {
        session.expects(entry.seq)?;
        if self.rules.judge(entry, &session.surface)? {
            self.fault = self.rules.first_finding();
        }
        match (&entry.body, &entry.fact) {
            (_, Fact::CompactionStart(bracket)) => self.bracket = Some(Bracket::clone(bracket)),
            (_, Fact::CompactionEnd { .. }) | (Body::Reopened, _) => self.bracket = None,
            (_, Fact::Request(_)) => self.request = Some(entry.seq),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn writer(&self, session: &Session) -> Writer {
        Writer::new(self.header.format, session)
    }
}

impl Reader for Dsh {
    fn body(&self, seq: Seq, log: &dyn Log) -> Option<Body> {
        let event = Entry::parse(&log.event(seq)?).ok()?.event;
        (event.seq == seq).then_some(event.body)
    }
}

impl Dialect for Dsh {
    fn take_row(&mut self, row: &[u8], session: &Session) -> Result<Events, Error> {
        self.take_parsed(ParsedRow(Parsed::Dsh(Entry::parse(row)?)), session)
    }

    fn take_parsed(&mut self, row: ParsedRow, session: &Session) -> Result<Events, Error> {
        match row.0 {
            Parsed::Dsh(entry) => self.admit(&entry, session).map(|()| [entry.event].into()),
            #[cfg(feature = "simulation")]
            Parsed::Sized(_) => Err(Error::foreign_row()),
        }
    }

    fn abilities(&self, session: &Session, takes_over: bool) -> Abilities {
        let may_end = |open: &Bracket| open.turn == session.turn && (takes_over || open.is_own());
        Abilities {
            is_writable: self.bracket.as_ref().is_none_or(may_end),
            shortens_results: session.turn.is_some(),
            drops_images: self.header.format.offloads_images(),
            cuts_incoming: true,
            summary_reserve: self.header.format.summary_reserve(),
        }
    }

    fn profile(&self, is_live: bool) -> Profile {
        profile::profile(is_live)
    }

    fn is_pruned(&self, result: &Message) -> bool {
        result.text().contains(profile::PRUNE_MARK)
    }

    fn write(
        &self,
        changes: &[Change],
        history: History,
    ) -> Option<(Transaction, Option<Written>)> {
        let priced = |span: &[Seq]| {
            let nodes = span.iter().map(|seq| history.session.surface.node(*seq));
            Some(Priced::of(&nodes.collect::<Option<Vec<&Node>>>()?))
        };
        let mut writer = self.writer(history.session);
        // A bracket left open would make any other illegal.
        if let Some(open) = &self.bracket {
            writer.abandon(open)?;
        }
        let (mut written, mut offloads) = (None, Vec::new());
        for change in changes {
            match change {
                Change::Fold {
                    span,
                    digest,
                    headline,
                } => written = Some(writer.fold(&priced(span)?, digest, headline)?),
                // The host's chat draws a marker for each compaction record, so a fold writes only one.
                Change::Point { span, pointer } => {
                    writer.replace(&priced(span)?, &pointer.clone().into(), &Replaced::Pointer)?;
                }
                Change::Replace { span, content, why } => {
                    writer.replace(&priced(span)?, content, why)?
                }
                Change::Shorten { result, content } => {
                    let row = history.log.event(*result)?;
                    writer.shorten_result(&priced(&[*result])?, &row, content)?;
                }
                Change::DropImages { node, images } => offloads.push((*node, images.clone())),
            }
        }
        if !offloads.is_empty() {
            writer.offload(&offloads)?;
        }
        Some((writer.finish(), written))
    }

    fn incoming(&self, message: &RawValue) -> Result<Message, Error> {
        read::incoming(message)
    }

    fn with_content(&self, message: &RawValue, content: &Content) -> Option<Box<RawValue>> {
        write::with_content(message, content)
    }

    fn notice(&self, session: &Session, text: &str) -> Value {
        write::notice(self.header.format, session.time, session.next_seq, text)
    }

    fn record(&self, directives: &[Directive], session: &Session) -> Option<Transaction> {
        let mut writer = self.writer(session);
        for directive in directives {
            writer.record(directive)?;
        }
        Some(writer.finish())
    }

    fn prompt(&self, log: &dyn Log) -> Option<(Seq, String)> {
        let seq = self.request?;
        match Entry::parse(&log.event(seq)?).ok()?.fact {
            Fact::Request(prompt) if !prompt.is_empty() => Some((seq, prompt)),
            _ => None,
        }
    }

    fn unfinished(&self) -> Option<&str> {
        self.bracket
            .as_ref()
            .map(|open| open.compaction_id.as_str())
    }

    fn recover(&self, session: &Session) -> Option<Transaction> {
        let open = self.bracket.as_ref().filter(|open| open.is_own())?;
        let mut writer = self.writer(session);
        writer.abandon(open)?;
        Some(writer.finish())
    }

    fn fault(&self) -> Option<&str> {
        self.fault.as_ref().map(|fault| fault.message.as_str())
    }
}
