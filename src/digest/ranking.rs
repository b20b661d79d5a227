//! The one ranking by which a digest's room is spent.
//!
//! Offers of one kind wait in a queue, the best first. The next offer to be taken is the one whose tokens are worth
//! most, and a kind's tokens are worth less the more of them the digest has. So no kind crowds out the rest, what one
//! cannot use goes to the others, and nothing is read back for an offer whose turn never comes.

use super::sheet::{Offer, Sheet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// What a rewind was for.
    Objective,
    /// The newest request, and those that stay in view.
    Current,
    Notes,
    /// A model's report of an exploration, in brief and then in full.
    Report,
    /// The opening requests and the rules, however old, with all that may have changed them.
    Rules,
    Requests,
    /// The line of each call that may have changed something, but for those that the list of files tells of.
    Deeds,
    /// To-do items, jobs, instructions to load again, the goal and the plan.
    Work,
    Checks,
    Files,
    /// The last calls and words, which show where the work stopped.
    Latest,
    /// Summaries, and what subagents reported.
    Retellings,
    /// The whole of a plan that the user said to carry out.
    Plans,
    /// How each turn ended.
    Replies,
    Names,
    /// What the assistant said on the way.
    Findings,
    /// More of a request that was cut.
    LongRequests,
    /// The lines of edits and checks.
    Steps,
    /// Whole results, the short and recent ones first.
    Results,
    LookUps,
    /// More of what the assistant said, and of the state.
    Details,
    /// Whole arguments.
    Arguments,
    /// Excerpts of long results.
    Excerpts,
}

impl Kind {
    /// What its first token is worth, and the percentage of the room at which its next is worth nothing.
    ///
    /// From 100 up, only the digest can tell the agent of it. Below that the agent could look it up again, if it
    /// knew what to look for. The figures were tuned on recorded sessions, by what their agents went on to use.
    fn worth(self) -> (i64, i64) {
        match self {
            Self::Objective => (400, 100),
            Self::Current => (300, 100),
            Self::Notes => (200, 100),
            Self::Report => (130, 300),
            Self::Rules => (130, 80),
            Self::Requests => (110, 130),
            Self::Deeds => (120, 200),
            Self::Work => (120, 40),
            Self::Checks => (100, 25),
            Self::Files => (100, 60),
            Self::Latest => (95, 15),
            Self::Retellings => (100, 60),
            Self::Plans => (85, 60),
            Self::Replies => (90, 55),
            Self::Names => (100, 85),
            Self::Findings => (70, 35),
            Self::LongRequests => (75, 50),
            Self::Steps => (65, 30),
            Self::Results => (70, 70),
            Self::LookUps => (72, 25),
            Self::Details => (60, 40),
            Self::Arguments => (72, 35),
            Self::Excerpts => (40, 60),
        }
    }
}

type Next<'a> = dyn FnMut(&Sheet) -> Option<Offer> + 'a;

pub(super) struct Queue<'a> {
    kind: Kind,
    next: Box<Next<'a>>,
    spent: u64,
}

impl<'a> Queue<'a> {
    /// `offer` is asked for one item after another, and may pass over any.
    pub fn new<T>(
        kind: Kind,
        items: impl IntoIterator<Item = T> + 'a,
        mut offer: impl FnMut(T, &Sheet) -> Option<Offer> + 'a,
    ) -> Self {
        let mut items = items.into_iter();
        let next = Box::new(move |sheet: &Sheet| items.find_map(|item| offer(item, sheet)));
        Self {
            kind,
            next,
            spent: 0,
        }
    }

    /// In hundredths.
    fn worth(&self, room: u64) -> i64 {
        let (first, share) = self.kind.worth();
        let taken = (self.spent * 10_000 / room.max(1)) as i64;
        first * 100 - first * taken / share
    }
}

/// A queue ends at its first offer that does not fit, so that nothing is shown in place of what outranks it.
pub(super) fn fill(sheet: &mut Sheet, mut queues: Vec<Queue>) {
    let room = sheet.left();
    // The earlier queue wins a tie.
    while let Some((index, queue)) = queues
        .iter_mut()
        .enumerate()
        .min_by_key(|(_, it)| -it.worth(room))
        && sheet.left() > 0
    {
        match (queue.next)(sheet).and_then(|offer| sheet.take(offer)) {
            Some(cost) => queue.spent += cost,
            None => drop(queues.remove(index)),
        }
    }
}
