//! A fold as a function of the history and the limit, for a caller that sends its whole history each time.
//!
//! The history's running size is cut into *steps*, each as long as a folded request may grow. A fold is planned at
//! the first request of the present step, from what had been said by then, and is *laid* over the surface. The next
//! request lifts it and finds it again. So any process gives the same bytes, and a fold takes no seq for good.

use super::Machine;
use super::array::hear;
use crate::budget::Goal;
use crate::model::{Body, Change, Kind, Seq};
use crate::plan::{Plan, Planner, Refusal};
use crate::session::{History, Log, Session, Size, Units};

#[derive(Default)]
pub(super) struct Refolds {
    /// The seq after the newest lasting change. No fold is planned before it.
    pub floor: Seq,
    /// The first seq of the fold that is laid. Its events are the log's last.
    pub laid: Option<Seq>,
    /// The newest fold. It only saves making it again.
    memo: Option<(Step, Fold)>,
}

/// A request that the caller has made, or makes now.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Point {
    /// The seq of the reply to it.
    end: Seq,
    size: Size,
}

/// All that a fold depends on, besides the history.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Step {
    first: Point,
    lines: [Size; 3],
    fixed: Size,
}

#[derive(Clone)]
struct Fold {
    point: Point,
    plan: Plan,
}

impl Fold {
    fn size_at(&self, later: Point) -> Size {
        self.plan.after + (later.size - self.point.size)
    }
}

impl Refolds {
    /// A lasting change ends before `next`.
    pub fn settle(&mut self, next: Seq) {
        *self = Self {
            floor: next,
            ..Self::default()
        };
    }
}

impl Machine {
    /// Takes the laid fold off the surface, and its events out of the log.
    pub(crate) fn lift(&mut self) {
        if let Some(first) = self.refolds.as_mut().and_then(|it| it.laid.take()) {
            self.session.retract(first);
        }
    }

    pub(super) fn is_laid(&self) -> bool {
        self.refolds.as_ref().is_some_and(|it| it.laid.is_some())
    }

    /// The plan for the whole history. It goes by the `steady` goal, unless that is too far off the `exact` one.
    pub(super) fn refold(
        &mut self,
        steady: &Goal,
        exact: &Goal,
        log: &dyn Log,
    ) -> Result<Plan, Refusal> {
        match self.fold_of_the_step(steady, log) {
            Ok(plan) if plan.after.is_within(exact.ceiling) => Ok(plan),
            Err(refusal) if steady.fit == exact.fit => Err(refusal),
            _ => self.fold_of_the_step(exact, log),
        }
    }

    fn fold_of_the_step(&mut self, goal: &Goal, log: &dyn Log) -> Result<Plan, Refusal> {
        let now = Point {
            end: self.session.next_seq,
            size: self.session.size(),
        };
        let mut points = self.earlier_points();
        points.retain(|point| step_of(point.size, goal) == step_of(now.size, goal));
        points.push(now);
        let step = Step {
            first: points.first().copied().unwrap_or(now),
            lines: [goal.target, goal.fit, goal.quiet],
            fixed: self.session.fixed,
        };
        let memo = self.refolds.as_mut().and_then(|it| it.memo.take());
        let mut fold = match memo.filter(|(of, fold)| *of == step && points.contains(&fold.point)) {
            Some((_, fold)) => fold,
            None => self.fold_at(step.first, now, goal, log)?,
        };

        // A fold that ended above its target may not last the step, and a later message may belong with one in it.
        let units = self.session.units().released();
        loop {
            let mut later = points.iter().filter(|point| point.end > fold.point.end);
            let outgrown = (later.clone()).find(|it| !fold.size_at(**it).is_within(goal.quiet));
            let parted = || later.next().filter(|_| parts_a_unit(&fold.plan, &units));
            match outgrown.or_else(parted) {
                Some(point) => fold = self.fold_at(*point, now, goal, log)?,
                None => break,
            }
        }

        let mut plan = fold.plan.clone();
        (plan.after, plan.since) = (fold.size_at(now), Some(fold.point.end));
        if fold.point != now {
            plan.fit = goal.quiet;
        }
        if let Some(refolds) = &mut self.refolds {
            refolds.memo = Some((step, fold));
        }
        Ok(plan)
    }

    /// The requests that the replies in the history answer.
    fn earlier_points(&self) -> Vec<Point> {
        let floor = self.refolds.as_ref().map_or(Seq(0), |it| it.floor);
        let (mut points, mut size) = (Vec::new(), self.session.fixed);
        let mut follows_a_reply = true;
        for node in self.session.surface.iter() {
            let is_reply = node.kind == Kind::Assistant;
            if is_reply && !follows_a_reply && node.seq >= floor {
                let end = node.seq;
                points.push(Point { end, size });
            }
            (size, follows_a_reply) = (size + node.size, is_reply);
        }
        points
    }

    /// The fold that was due at `point`. If none could be made then, the one that is due `now`.
    fn fold_at(
        &self,
        point: Point,
        now: Point,
        goal: &Goal,
        log: &dyn Log,
    ) -> Result<Fold, Refusal> {
        if point != now {
            let session = self.session_until(point.end, log);
            let history = History {
                session: session.as_ref().ok_or(Refusal::Unreadable)?,
                ..self.history(log)
            };
            let (options, author) = (&self.config.options, self.dialect.author());
            let planner = Planner::new(
                history,
                &[],
                options,
                self.abilities(),
                author,
                goal.clone(),
            );
            if let Ok(plan) = planner.rescue() {
                return Ok(Fold { point, plan });
            }
        }
        let plan = self.planner(log, &[], goal).rescue()?;
        Ok(Fold { point: now, plan })
    }

    /// The session as it was before `end`, so that a digest can draw on nothing later.
    fn session_until(&self, end: Seq, log: &dyn Log) -> Option<Session> {
        let mut session = self.session.without_events();
        for seq in (0..end.0).map(Seq) {
            let body = self.dialect.body(seq, log).unwrap_or(Body::Other);
            hear(&mut session, body).ok()?;
        }
        Some(session)
    }
}

/// The number of the step that a running size lies in. One begins where a request must first be folded.
fn step_of(size: Size, goal: &Goal) -> i128 {
    // A guess's other lines move with the size that was refused, which another process has not seen.
    let border = if goal.is_guess {
        goal.fit
    } else {
        goal.preflight
    };
    let in_measure = |figure: fn(Size) -> u64| {
        if figure(goal.preflight) == u64::MAX {
            return 0;
        }
        let length = figure(goal.fit - goal.target).max(1);
        (i128::from(figure(size)) - i128::from(figure(border)) - 1).div_euclid(length.into())
    };
    in_measure(|size| size.tokens) + in_measure(|size| size.bytes)
}

/// Whether a span of `plan` is no longer a run of whole units that may be folded.
fn parts_a_unit(plan: &Plan, units: &Units) -> bool {
    let is_whole = |span: &[Seq]| {
        let (first, last) = (units.find(*span.first()?)?, units.find(*span.last()?)?);
        let spans = units.spans(first..last + 1, |_| false);
        Some(matches!(spans.as_slice(), [only] if only.seqs() == span))
    };
    plan.changes.iter().any(|change| match change {
        Change::Fold { span, .. } | Change::Point { span, .. } | Change::Replace { span, .. } => {
            is_whole(span) != Some(true)
        }
        Change::Shorten { .. } | Change::DropImages { .. } => false,
    })
}
