//! A call at each of its levels: a line with its outcome, then its result in part or whole, and its whole arguments.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Account;
use super::arguments::{Field, Likes, fields};
use super::items::{Item, Weight};
use super::readable::readable;
use crate::digest::failure::{gist, last_lines, shows_a_failure};
use crate::digest::passage::Passage;
use crate::digest::quoting::{clean, indented, line, plain};
use crate::digest::record::{Record, SUBJECT_BYTES, file_of, subject};
use crate::digest::sheet::{Offer, Part, Piece, Sheet, Slot};
use crate::session::Id;
use crate::session::journal::{self, Deed, Ending, Step, is_status_line, states_a_failure};
use crate::text::{ExcerptOptions, excerpt, pattern};

/// A deed's result of up to this many bytes is its outcome. Of a longer one, so many ids or lines of failure are.
const SHORT_OUTPUT_BYTES: usize = 120;
const MOST_IDS: usize = 3;
/// In a small room there is one id for so many bytes of a line.
const BYTES_AN_ID: usize = 110;
const FAILURE_LINES: usize = 2;
/// How much of each end of a result is searched for ids.
const SEARCHED_BYTES: usize = 2000;
/// A call is compared with so many earlier ones of its tool, among so many items. Later ones have been seen by then.
const EARLIER_LIKES: usize = 2;
const NEARBY_ITEMS: usize = 40;
/// How many bytes of arguments a line holds: this many for each hundred tokens of room, within these bounds.
const LINE_SHARE: u64 = 12;
const LINE_BYTES: std::ops::RangeInclusive<usize> = 110..=500;
const ID_BYTES: usize = 80;

/// A field that names what was made, or says how it stands.
static RETURNED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#""(id|ID|\w*(_id|_ID|Id)|(\w*_)?(number|reference|ref|key|url|status|state|code))":"?[\w#][^\s",;}\]]{0,79}"#,
    )
});
/// The same in prose: a word with a digit after a word such as "id" or "created", an address, or a hash.
static MENTIONED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i:\b(id|number|reference|confirmation|created|ticket|order)\b)[^\n]{0,30}\d|https?://|\b[0-9a-f]{7,}\b|\b[A-Z]+-\d+",
    )
});

/// A call that the user did not let run.
pub(super) fn declined(step: &Step, record: &Record) -> String {
    match record.arguments(step).filter(|_| step.deed == Deed::Other) {
        Some(json) => record.call(
            step,
            &Likes::default().spell(&step.tool, &fields(&json), *LINE_BYTES.start()),
        ),
        None => record.describe(step),
    }
}

impl<'a> Account<'a> {
    /// Its line, and in brief how it ended.
    pub(super) fn call(&self, index: usize, item: &Item<'a>, step: &Step, sheet: &Sheet) -> Offer {
        let (record, language) = (self.record, self.record.language);
        let weight = item.weight(record);
        let slot = |part| Slot::in_account(index, part);
        let print = self.print(item, step);
        if print.is_some_and(|it| sheet.has_print(it)) {
            return vec![Piece {
                print,
                ..Piece::new(slot(Part::Line), String::new())
            }];
        }
        let seq = if step.deed == Deed::Change {
            step.called
        } else {
            step.answered
        };
        let call = self.tell(index, item, step);
        let (label, mut lines) = self.outcome(step, weight, &call);
        let each = (self.line_bytes() / lines.len().max(1)).max(ID_BYTES);
        for long in lines.iter_mut().filter(|it| it.len() > each) {
            *long = line(long, each);
        }
        let mut text = format!("- [{seq}] {call}");
        if let Some(label) = label {
            text.extend([language.pick(": ", "："), &label]);
        }
        text += &self.job(step).unwrap_or_default();
        let mut offer = vec![Piece {
            print,
            ..Piece::new(slot(Part::Line), text + "\n")
        }];
        // The state has the failure of a check.
        if !lines.is_empty() && weight != Some(Weight::Check) {
            let quoted = self.names().without_secrets(record.quoted(&lines));
            offer.push(Piece::new(slot(Part::Outcome), quoted));
        }
        offer
    }

    fn line_bytes(&self) -> usize {
        let share = self.record.scale.percent(LINE_SHARE) as usize;
        share.clamp(*LINE_BYTES.start(), *LINE_BYTES.end())
    }

    /// The same for calls of one turn with the same arguments and the same result. Calls on files seldom are.
    fn print(&self, item: &Item<'a>, step: &Step) -> Option<Id> {
        let record = self.record;
        let is_on_a_file = matches!(step.deed, Deed::Read(_) | Deed::Change);
        (!is_on_a_file && record.affords(step.called) && record.affords(step.answered))
            .then_some(())?;
        let (arguments, result) = (record.arguments(step)?, record.message(step.answered)?);
        let folder = if let Deed::Run { folder, .. } = &step.deed {
            folder.as_str()
        } else {
            ""
        };
        let setting = format!("{} {:?}", item.turn, step.ending);
        Some(Id::of_all([
            &step.tool,
            &arguments,
            folder,
            &setting,
            &result.words(),
        ]))
    }

    /// The call on one line, with what tells it from its like.
    fn tell(&self, index: usize, item: &Item, step: &Step) -> String {
        let record = self.record;
        let own = self.fields(item);
        let mut theirs = Vec::new();
        if own.iter().map(|it| it.value.len()).sum::<usize>() > ID_BYTES {
            let before = self
                .items
                .get(..index)
                .unwrap_or_default()
                .iter()
                .rev()
                .take(NEARBY_ITEMS);
            let is_like = |other: &Step| other.tool == step.tool && record.affords(other.called);
            let likes = before.filter(|it| it.step().is_some_and(is_like));
            theirs.extend(likes.take(EARLIER_LIKES).flat_map(|it| self.fields(it)));
        }
        for field in own.iter().chain(theirs) {
            self.likes
                .borrow_mut()
                .note(&step.tool, &field.key, &field.value);
        }
        let likes = self.likes.borrow();
        let room = self.line_bytes();
        match (&step.deed, own) {
            (Deed::Run { .. }, [command]) => {
                let text = likes.tell(&step.tool, "", &command.value, SUBJECT_BYTES);
                record.call(step, &record.root.line(&text, text.len()))
            }
            (Deed::Change, _) if step.effects.len() > 1 => {
                let mut paths: Vec<_> = step.effects.iter().map(|it| it.path()).collect();
                paths.dedup();
                record.call(
                    step,
                    &record.root.line(&paths.join(", "), 2 * SUBJECT_BYTES),
                )
            }
            (_, []) => record.describe(step),
            (_, fields) => record.call(step, &likes.spell(&step.tool, fields, room)),
        }
    }

    /// What its line is made of. Nothing where the journal knows enough.
    fn fields<'i>(&self, item: &'i Item) -> &'i [Field] {
        item.fields.get_or_init(|| {
            item.step()
                .map(|it| self.read_fields(it))
                .unwrap_or_default()
        })
    }

    fn read_fields(&self, step: &Step) -> Vec<Field> {
        let json = || self.record.arguments(step);
        match &step.deed {
            Deed::Run { command, .. } => {
                let is_clipped = command.len() >= journal::SUBJECT_BYTES;
                let whole = is_clipped.then(|| journal::Arguments::new(&json()?).command());
                vec![Field::text("", whole.flatten().as_ref().unwrap_or(command))]
            }
            Deed::Other | Deed::LookUp | Deed::Ask => {
                json().map(|it| fields(&it)).unwrap_or_default()
            }
            _ => Vec::new(),
        }
    }

    /// How it ended, and the lines of its result that tell.
    fn outcome(
        &self,
        step: &Step,
        weight: Option<Weight>,
        call: &str,
    ) -> (Option<String>, Vec<String>) {
        let (record, language) = (self.record, self.record.language);
        let label = record.label(step.ending);
        let output = || plain(&readable(&record.result(step))).into_owned();
        match (step.ending, weight) {
            (Ending::Failed(code), _) => {
                let lines = gist(&output(), FAILURE_LINES);
                // A search that finds nothing also exits with 1.
                let found_nothing =
                    lines.is_empty() && weight == Some(Weight::LookUp) && code == Some(1);
                let nothing = || language.pick("printed nothing", "没有输出").into();
                (found_nothing.then(nothing).or(label), lines)
            }
            (Ending::Done, Some(Weight::Deed | Weight::Check))
                if !matches!(step.deed, Deed::Delegate(_)) =>
            {
                let output = output();
                if shows_a_failure(&output) || states_a_failure(&output) {
                    let label = language.pick("its output shows a failure", "输出显示失败");
                    (Some(label.into()), gist(&output, FAILURE_LINES))
                } else {
                    (
                        None,
                        returned(&output, call, self.line_bytes() / BYTES_AN_ID),
                    )
                }
            }
            _ => (label, Vec::new()),
        }
    }

    /// The id of the job that a call started, and how that ended.
    fn job(&self, step: &Step) -> Option<String> {
        let (record, language) = (self.record, self.record.language);
        let first = record
            .journal
            .steps
            .partition_point(|it| it.called < step.called);
        let job = record.journal.jobs.get(&(first + step.nth))?;
        let mut text = format!(" ({})", line(&job.id, ID_BYTES));
        if let Some((seq, ending)) = job.end {
            let end = record
                .label(ending)
                .unwrap_or(language.pick("ended", "已结束").into());
            text += &language.pick(
                format!(", and {end} at [{seq}]"),
                format!("，{end}，见 [{seq}]"),
            );
        }
        Some(text)
    }

    /// The call with its result: whole if that costs at most `tokens`, or else an excerpt of that size for `about`.
    pub(super) fn result(
        &self,
        index: usize,
        tokens: u64,
        about: Option<&str>,
        sheet: &Sheet,
    ) -> Option<Offer> {
        let (record, step) = (self.record, self.items.get(index)?.step()?);
        let slot = |part| Slot::in_account(index, part);
        if !record.affords(step.answered) || sheet.text(slot(Part::Excerpt)) == Some("") {
            return None;
        }
        let mut offer = self.show(index, sheet).unwrap_or_default();
        let line = offer
            .first()
            .map(|it| &*it.text)
            .or(sheet.text(slot(Part::Line)));
        line.filter(|it| !it.is_empty())?;
        // Only beside its key does a value show that it is a secret, and only without its escapes.
        let mut output = clean(&record.result(step));
        if let Cow::Owned(flat) = readable(&output) {
            output = clean(&flat);
        }
        let is_own = |line: &&str| !is_status_line(line) && line.trim() != "(no output)";
        let own: String = output.split_inclusive('\n').filter(is_own).collect();
        let quoted = |text: &str| self.names().without_secrets(indented(text));
        let whole = (own.len() as u64 <= tokens * 8).then(|| quoted(&own));
        if let Some(whole) = whole.filter(|it| record.scale.cost(it) <= tokens) {
            offer.retain(|it| it.slot.part != Part::Outcome);
            offer.extend([
                Piece::new(slot(Part::Outcome), whole),
                Piece::new(slot(Part::Excerpt), String::new()),
            ]);
        } else {
            // The marks of a quotation add about a fifth.
            let mut options = ExcerptOptions::new(tokens * 4 / 5);
            options.about = Some(format!("{} {}", about?, subject(step)));
            offer.push(Piece::new(
                slot(Part::Excerpt),
                quoted(&excerpt(&output, &options)),
            ));
        }
        Some(offer)
    }

    /// The arguments that its line has cut or left out, in at most `tokens`.
    pub(super) fn arguments(&self, index: usize, tokens: u64, sheet: &Sheet) -> Option<Offer> {
        let (record, step) = (self.record, self.items.get(index)?.step()?);
        let shown = sheet.text(Slot::in_account(index, Part::Line))?;
        let is_cut = shown.contains('…')
            || matches!(
                step.deed,
                Deed::Change | Deed::Delegate(_) | Deed::Script(_)
            );
        (is_cut && !shown.is_empty() && record.affords(step.called)).then_some(())?;
        let fields = fields(&record.arguments(step)?);
        let is_its_file = |value: &str| file_of(step).is_some_and(|path| value.ends_with(path));
        let is_missing = |it: &&Field| match step.deed {
            Deed::Change => !is_its_file(&it.value),
            _ => !shown.contains(it.value.trim()),
        };
        let text: String = fields
            .iter()
            .filter(is_missing)
            .map(|it| format!("{}: {}\n", it.key, it.value.trim()))
            .collect();
        let cut = Passage::new(String::new(), &text).within(tokens, record.scale);
        let lines: String = cut
            .lines()
            .filter(|it| *it != ">")
            .flat_map(|line| ["  ", line, "\n"])
            .collect();
        let text = format!(
            "  {}\n{lines}",
            record.language.pick("Called with:", "调用参数：")
        );
        let offer = vec![Piece::new(
            Slot::in_account(index, Part::Arguments),
            self.names().without_secrets(text),
        )];
        (!lines.is_empty()).then_some(offer)
    }
}

/// What a deed gave back: a short result, or else the ids and the status in it that its `call` does not show.
fn returned(output: &str, call: &str, most_ids: usize) -> Vec<String> {
    if output.trim().len() <= SHORT_OUTPUT_BYTES {
        return last_lines(output, SHORT_OUTPUT_BYTES);
    }
    let ends = if output.len() <= 2 * SEARCHED_BYTES {
        clean(output)
    } else {
        let part = |range| crate::text::redact_part(output, range);
        [
            part(0..SEARCHED_BYTES),
            part(output.len() - SEARCHED_BYTES..output.len()),
        ]
        .join("\n")
    };
    let (mut ids, mut status) = (Vec::<String>::new(), None);
    let is_json = ends.starts_with(['{', '[']);
    for found in RETURNED.find_iter(ends.as_bytes()).filter(|_| is_json) {
        let field = ends.get(found.range()).unwrap_or_default().replace('"', "");
        let (key, value) = field.split_once(':').unwrap_or_default();
        let is_given = call
            .split([' ', '=', '"', '`'])
            .any(|word| word == value.trim());
        if key.ends_with("status") || key.ends_with("state") {
            status.get_or_insert(field);
        } else if !is_given
            && key != "exit_code"
            && ids.len() < MOST_IDS
            && ids.iter().all(|it| it.split(':').next() != Some(key))
        {
            // A bare `id` is the thing's own, wherever it stands.
            ids.insert(if key == "id" { 0 } else { ids.len() }, field);
        }
    }
    ids.truncate(most_ids);
    ids.extend(status);
    if !ids.is_empty() {
        return vec![format!("… {} …", ids.join(", "))];
    }
    let mention = MENTIONED.find(ends.as_bytes()).and_then(|found| {
        let (before, from) = ends.split_at_checked(found.start())?;
        let lead = before
            .rsplit('\n')
            .next()
            .filter(|it| it.len() <= ID_BYTES)
            .unwrap_or("… ");
        Some(line(
            &[lead, from.lines().next()?].concat(),
            SHORT_OUTPUT_BYTES + ID_BYTES,
        ))
    });
    let last = || {
        last_lines(&ends, 1)
            .pop()
            .map(|it| line(&it, SHORT_OUTPUT_BYTES))
    };
    let cut = |it: String| {
        if ends.trim().contains('\n') && !it.starts_with('…') {
            format!("… {it}")
        } else {
            it
        }
    };
    mention.or_else(last).map(cut).into_iter().collect()
}
