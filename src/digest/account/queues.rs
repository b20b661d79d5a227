//! The offers of an account: which items each kind has, and in which order.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::items::{Item, Role, Weight};
use super::{Account, is_shown};
use crate::digest::names::Source;
use crate::digest::ranking::{Kind, Queue};
use crate::digest::record::{file_of, subject};
use crate::digest::sheet::{Offer, Part, Piece, Sheet, Slot};
use crate::session::journal::{Deed, Ending, Step, TYPED_BYTES};
use crate::text::pattern;

/// The opening requests say what it is all for, and the last items where the work stopped.
const OPENING_REQUESTS: usize = 3;
const LATEST_ITEMS: usize = 6;
/// After so many rules whose followers found no room, the rest will fare no better.
const MOST_MISSES: usize = 8;
/// The levels, in tokens, to which words, results and arguments are raised, each for all items before the next.
const WORD_LEVELS: [u64; 3] = [400, 1500, 6000];
const EXCERPT_LEVELS: [u64; 3] = [400, 1200, 4000];
const ARGUMENT_LEVELS: [u64; 2] = [600, 2500];
/// The most that a short result may cost, and its most bytes in the log.
const SHORT_RESULT_TOKENS: u64 = 1200;
const SHORT_RESULT_BYTES: u64 = 4000;
/// A result this many calls back counts as twice as long.
const HALF_AGE: u64 = 15;
/// A raise by less than this is not worth reading for.
const LEAST_RAISE: u64 = 60;
/// With more names than this, a line is a list to search rather than something to read.
const NAMES_A_LINE: usize = 7;
/// Names past that number may add this percentage of the room, and always so many tokens: where only files were
/// read, their names are all that there is to tell.
const SURPLUS_SHARE: u64 = 8;
const LEAST_SURPLUS: u64 = 800;

/// A remark that only says what comes next, which the calls show.
static ANNOUNCEMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\A(THOUGHT: )?(\w+[!,.] )?(?i:(now|next|first),? )?(?i:let me|let's|i'll|i will|i need to|now|next)\b([^.!\n]|\.\S)*[.!]?\s*\z|",
        r"\A(?u:(现在|接下来|首先)?，?(让我|我来|我先|我将)[^。\n]*。?)\s*\z",
    ))
});
/// How people say that a plan is to be carried out.
static GO_AHEAD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\A\W*(?i:yes|yep|ok|okay|sure|lgtm|approved?|agreed|(looks|sounds) good)\b|",
        r"\b(?i:go ahead|proceed|implement|do (it|that|this)|carry (it )?out|execute|go for it)\b|(?u:好|可以|同意|开始|执行|实施|实现|按)",
    ))
});

impl<'a> Account<'a> {
    pub fn queues(&'a self) -> Vec<Queue<'a>> {
        let record = self.record;
        let show = |index, sheet: &Sheet| self.show(index, sheet);
        let is_folded = |item: &Item| !item.is_in_view;
        let is_retelling = |item: &Item| {
            matches!(
                item.role,
                Role::Retelling(_) | Role::Report(_) | Role::Stray
            )
        };
        let mut queues = vec![
            self.current(),
            self.rules(),
            self.requests(),
            self.deeds(),
            Queue::new(
                Kind::Work,
                self.newest(|it| matches!(it.role, Role::Stray)),
                show,
            ),
            Queue::new(Kind::Findings, self.newest(|it| it.is_routine), show),
            Queue::new(Kind::Retellings, self.newest(is_retelling), show),
            self.raises(Kind::Retellings, is_retelling),
            self.plans(),
            Queue::new(
                Kind::Replies,
                self.newest(move |it| it.is_reply() && is_folded(it)),
                show,
            ),
            self.raises(Kind::LongRequests, |item| item.request().is_some()),
            self.raises(Kind::Details, |item| {
                item.is_reply() || matches!(item.role, Role::Remark(_))
            }),
            self.look_ups(),
        ];
        // A model's report tells of the way, and of what was found on it.
        if record.report.is_some() {
            return queues;
        }
        let is_step =
            move |item: &Item| matches!(item.weight(record), Some(Weight::Edit | Weight::Check));
        let latest = self
            .newest(|it| matches!(it.role, Role::Call(_) | Role::Remark(_)))
            .take(LATEST_ITEMS);
        let delegations = self.newest(|it| {
            it.step()
                .is_some_and(|it| matches!(it.deed, Deed::Delegate(_)) && it.ending == Ending::Done)
        });
        queues.extend([
            Queue::new(Kind::Latest, latest, move |index, sheet| {
                self.show(index, sheet).filter(|_| self.tells(index))
            }),
            Queue::new(Kind::Retellings, delegations, |index, sheet| {
                self.result(
                    index,
                    EXCERPT_LEVELS[1].min(sheet.left() / 2),
                    Some(""),
                    sheet,
                )
            }),
            self.findings(),
            Queue::new(Kind::Steps, self.recent(is_step), show),
            self.listed_names(),
        ]);
        // What an exploration read is to be forgotten.
        if !record.is_rewind {
            queues.extend(self.results());
            let calls = levels(ARGUMENT_LEVELS, || self.newest(|it| it.step().is_some()));
            queues.push(Queue::new(
                Kind::Arguments,
                calls,
                |(tokens, index), sheet| {
                    self.arguments(index, tokens.min(sheet.left() / 2).max(LEAST_RAISE), sheet)
                },
            ));
        }
        queues
    }

    /// The newest request, however short it must become, and those in view.
    fn current(&'a self) -> Queue<'a> {
        let newest = self.newest(|it| it.request().is_some()).take(1);
        let in_view = self.newest(|it| it.request().is_some() && it.is_in_view);
        Queue::new(Kind::Current, newest.chain(in_view), |index, sheet| {
            let (item, slot) = (
                self.items.get(index).filter(|_| !is_shown(index, sheet))?,
                line_of(index),
            );
            let fitting = self
                .show(index, sheet)
                .filter(|it| sheet.price(it) <= sheet.left());
            let room = (sheet.room_for(slot) / 2).min(WORD_LEVELS[0]);
            fitting.or_else(|| {
                Some(vec![Piece::new(
                    slot,
                    self.passage(index, item).within(room, self.record.scale),
                )])
            })
        })
    }

    /// The newest first and without a hole, so that none outlives a later one.
    fn requests(&'a self) -> Queue<'a> {
        let requests = self.newest(Item::is_own_request);
        Queue::new(Kind::Requests, requests, |index, sheet| {
            let last_said = self.items.get(index)?.repeated_in.unwrap_or(index);
            let alone = || (!is_shown(last_said, sheet)).then(|| self.brief(last_said, sheet));
            self.show(index, sheet).or_else(alone)
        })
    }

    /// What may have changed a request that stays in view above the digest. Then the opening requests, and the
    /// rules from both ends inwards.
    fn rules(&'a self) -> Queue<'a> {
        let record = self.record;
        let (_, last) = record.ends();
        let kept = record
            .kept
            .iter()
            .filter_map(|node| record.journal.speech(node.origin.0));
        let kept =
            kept.filter(move |it| it.seq < last && it.voice.is_users() && it.bytes <= TYPED_BYTES);
        let followers = kept.flat_map(|it| self.later_on(&record.words(it.seq), it.seq));
        let opening = self
            .newest(Item::is_own_request)
            .rev()
            .take(OPENING_REQUESTS);
        let rules =
            self.newest(|it| !it.is_routine && it.request().is_some_and(|it| it.states_a_rule));
        let mut rules: Vec<_> = rules.enumerate().collect();
        let count = rules.len();
        rules.sort_by_key(|(age, _)| (*age).min(count - 1 - age));
        let all = followers
            .chain(opening)
            .chain(rules.into_iter().map(|(_, index)| index));
        let mut misses = 0;
        Queue::new(Kind::Rules, all, move |index, sheet| {
            let index = self.items.get(index)?.repeated_in.unwrap_or(index);
            if misses == MOST_MISSES || is_shown(index, sheet) {
                return None;
            }
            let offer = self
                .show(index, sheet)
                .filter(|it| sheet.price(it) <= sheet.left());
            misses += usize::from(offer.is_none());
            offer
        })
    }

    /// The newest call of each tool comes before the second of any, so that no flood of one hides another.
    fn deeds(&'a self) -> Queue<'a> {
        let mut counts = BTreeMap::<_, usize>::new();
        let calls = self
            .items
            .iter()
            .enumerate()
            .rev()
            .filter_map(|(index, item)| {
                let step = item
                    .step()
                    .filter(|it| !matches!(it.deed, Deed::Read(_) | Deed::Change))?;
                let count = counts.entry((&step.tool, program(step))).or_default();
                *count += 1;
                Some((*count, index))
            });
        let mut calls: Vec<_> = calls.collect();
        calls.sort_by_key(|(count, _)| *count);
        Queue::new(Kind::Deeds, calls, |(_, index), sheet| {
            (self.items.get(index)?.weight(self.record)? == Weight::Deed).then_some(())?;
            self.show(index, sheet)
        })
    }

    fn plans(&'a self) -> Queue<'a> {
        let replies = self.newest(|it| it.is_reply() && !it.is_in_view);
        Queue::new(Kind::Plans, replies, |index, sheet| {
            let shown = sheet.text(line_of(index)).filter(|it| it.contains("[…]"))?;
            let answer = self.answer(index)?;
            let order = self.passage(answer, self.items.get(answer)?).text();
            GO_AHEAD.is_match(order.as_bytes()).then_some(())?;
            let text = self
                .passage(index, self.items.get(index)?)
                .in_full(sheet.room_for(line_of(index)), self.record.scale);
            (text.len() > shown.len()).then(|| vec![Piece::new(line_of(index), text)])
        })
    }

    /// More of the words that are shown cut.
    fn raises(&'a self, kind: Kind, is_it: fn(&Item) -> bool) -> Queue<'a> {
        let items = levels(WORD_LEVELS, move || {
            self.newest(move |it| is_it(it) && !it.is_in_view)
        });
        Queue::new(kind, items, |(tokens, index), sheet| {
            let shown = sheet.text(line_of(index)).filter(|it| it.contains('…'))?;
            let tokens = tokens.min(sheet.room_for(line_of(index)));
            (tokens > self.record.scale.cost(shown) + LEAST_RAISE).then_some(())?;
            let text = self
                .passage(index, self.items.get(index)?)
                .within(tokens, self.record.scale);
            (text.len() > shown.len()).then(|| vec![Piece::new(line_of(index), text)])
        })
    }

    fn findings(&'a self) -> Queue<'a> {
        let remarks = self.recent(|it| {
            matches!(it.role, Role::Remark(speech) if speech.bytes > 0) && !it.is_in_view
        });
        let mut said = BTreeSet::new();
        Queue::new(Kind::Findings, remarks, move |index, sheet| {
            let item = self
                .items
                .get(index)
                .filter(|it| self.record.affords(it.seq) && self.tells(index))?;
            said.insert(self.passage(index, item).text())
                .then(|| self.show(index, sheet))?
        })
    }

    /// Whether an item is more than an announcement.
    fn tells(&self, index: usize) -> bool {
        self.items.get(index).is_some_and(|item| {
            let text = || self.passage(index, item).text().trim();
            item.step().is_some() || !text().is_empty() && !ANNOUNCEMENT.is_match(text().as_bytes())
        })
    }

    /// Each thing once. An exploration consists of them, and its report may have missed a file or a failure.
    fn look_ups(&'a self) -> Queue<'a> {
        let record = self.record;
        let mut known = BTreeSet::new();
        let calls = self.recent(move |it| it.weight(record) == Some(Weight::LookUp));
        let kind = if record.is_rewind {
            Kind::Files
        } else {
            Kind::LookUps
        };
        Queue::new(kind, calls, move |index, sheet| {
            let step = self.items.get(index)?.step()?;
            let is_new = subject(step).is_empty() || known.insert(subject(step));
            let is_missed = file_of(step).map_or(step.ending != Ending::Done, |path| {
                !record.is_reported(path)
            });
            (is_new && (record.report.is_none() || is_missed)).then(|| self.show(index, sheet))?
        })
    }

    /// Short results whole, and then the rest in growing excerpts. What was looked at again or changed since is stale.
    fn results(&'a self) -> [Queue<'a>; 2] {
        let record = self.record;
        let calls = self.recent(|it| it.step().is_some());
        let (_, last) = record.ends();
        let in_view = record.recent_steps().take_while(|(_, it)| it.called > last);
        let effects = in_view.flat_map(|(_, step)| &step.effects);
        let mut known: BTreeSet<_> = effects.map(|it| it.path()).collect();
        let mut fresh = Vec::new();
        for (index, step) in calls.filter_map(|index| Some((index, self.items.get(index)?.step()?)))
        {
            let is_stale = match &step.deed {
                Deed::Change => true,
                Deed::Read(path) => known.contains(&**path),
                Deed::Run { command, .. } => !known.insert(command),
                _ => false,
            };
            known.extend(step.effects.iter().map(|it| it.path()));
            if !is_stale && matches!(step.ending, Ending::Done | Ending::Failed(_)) {
                // A deed's line has said what matters most of its result.
                let is_told = step.deed == Deed::Other;
                let length = record.bytes(step.answered) << u8::from(is_told);
                fresh.push((index, length, fresh.len() as u64));
            }
        }
        let mut short: Vec<_> = fresh
            .iter()
            .copied()
            .filter(|(_, length, _)| *length <= SHORT_RESULT_BYTES)
            .collect();
        short.sort_by_key(|(_, length, age)| length * (age + HALF_AGE));
        let about = record.incoming.map(str::to_owned).or_else(|| {
            let newest = record
                .journal
                .speeches
                .iter()
                .rfind(|it| it.voice.is_users())?;
            (newest.bytes <= TYPED_BYTES).then(|| record.words(newest.seq))
        });
        let long = levels(EXCERPT_LEVELS, move || fresh.clone());
        [
            Queue::new(Kind::Results, short, |(index, ..), sheet| {
                self.result(index, SHORT_RESULT_TOKENS, None, sheet)
            }),
            Queue::new(Kind::Excerpts, long, move |(tokens, (index, ..)), sheet| {
                // Less would take the place of more.
                (tokens <= sheet.left()).then_some(())?;
                self.result(
                    index,
                    tokens,
                    Some(about.as_deref().unwrap_or_default()),
                    sheet,
                )
            }),
        ]
    }

    /// Each name under an item where it was seen: one that is shown and has room, or else a new one.
    fn listed_names(&'a self) -> Queue<'a> {
        let scale = self.record.scale;
        let mut counts = BTreeMap::<usize, usize>::new();
        let mut surplus = scale.percent(SURPLUS_SHARE).max(LEAST_SURPLUS);
        let names = std::iter::once(()).flat_map(|()| self.names().ranked.iter().enumerate());
        Queue::new(Kind::Names, names, move |(rank, name), sheet| {
            (!sheet.has_name(&name.text)).then_some(())?;
            let is_merged = |index: &usize| sheet.text(line_of(*index)) == Some("");
            let items = name
                .sources
                .iter()
                .filter_map(|it| self.item_of(*it))
                .filter(|it| !is_merged(it));
            let is_full = |index: usize| {
                counts
                    .get(&index)
                    .is_some_and(|count| *count >= NAMES_A_LINE)
            };
            let is_call = |index: usize| self.items.get(index).and_then(Item::step).is_some();
            let index = items.min_by_key(|it| {
                (
                    is_full(*it),
                    !is_shown(*it, sheet) && !counts.contains_key(it),
                    !is_call(*it),
                )
            })?;
            let piece = Piece::new(
                Slot::in_account(index, Part::Name(rank)),
                format!(" {}", name.text),
            );
            if is_full(index) {
                surplus = surplus.checked_sub(scale.cost(&piece.text))?;
            }
            let mut offer: Offer = if is_shown(index, sheet) || !is_call(index) {
                Offer::new()
            } else {
                self.show(index, sheet)?
            };
            if offer.first().is_some_and(|it| it.text.is_empty()) {
                return None;
            }
            *counts.entry(index).or_default() += 1;
            offer.push(piece);
            Some(offer)
        })
    }

    fn item_of(&self, source: Source) -> Option<usize> {
        let is_it = |(_, item): &(usize, &Item)| {
            source
                .nth
                .is_none_or(|nth| item.step().is_some_and(|it| it.nth == nth))
        };
        self.at(source.seq).find(is_it).map(|(index, _)| index)
    }
}

fn line_of(index: usize) -> Slot {
    Slot::in_account(index, Part::Line)
}

/// Every item at the first level, then every item at the second, and so on.
fn levels<I: IntoIterator, const N: usize>(
    levels: [u64; N],
    items: impl Fn() -> I,
) -> impl Iterator<Item = (u64, I::Item)> {
    levels
        .into_iter()
        .flat_map(move |level| items().into_iter().map(move |item| (level, item)))
}

/// To a shell, each program is a tool of its own. A glance is enough for that.
fn program(step: &Step) -> &str {
    let Deed::Run { command, .. } = &step.deed else {
        return "";
    };
    let after_cd = command
        .strip_prefix("cd ")
        .and_then(|it| it.split_once(" && "));
    after_cd
        .map_or(&**command, |(_, rest)| rest)
        .split(' ')
        .next()
        .unwrap_or_default()
}
