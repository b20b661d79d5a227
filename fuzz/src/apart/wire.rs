//! The way to the server. Every request is judged as it passes.

use ctxfold::text::Failure;

use super::judge::{Judge, Speaker};
use super::server::{Answer, Fault, Request, Server};
use crate::trace::trace;

/// A resend, trials of the reserve and of plans, and two rescues.
const MOST_REQUESTS: usize = 12;

/// The requests of one turn.
pub struct Wire<'a> {
    pub speaker: Speaker,
    /// By the shell's clock.
    pub now: u64,
    pub server: Server,
    pub judge: &'a mut Judge,
    pub faults: [Option<Fault>; 3],
    /// The request as it would go without ctxfold.
    pub whole: Request,
    pub sent: Vec<(Request, Answer)>,
}

impl Wire<'_> {
    /// Gives the prompt's tokens as the server reports them.
    pub fn send(&mut self, request: Request) -> Result<Option<u64>, Failure> {
        let (speaker, server, now) = (self.speaker, self.server, self.now);
        let is_whole = request == self.whole;
        let fault = self.faults.get(self.sent.len()).copied().flatten();
        let answer = fault.map_or_else(|| server.answer(speaker.key, &request), Fault::answer);
        trace(format_args!(
            "  sent {} of {} tokens, reserve {:?}, window {}: {answer:?}",
            server.visible(&request),
            server.visible(&self.whole),
            request.reserve,
            server.window(speaker.key),
        ));
        assert!(self.sent.len() < MOST_REQUESTS, "retries never end");
        if !is_whole && self.would_be_taken() {
            assert!(
                self.judge
                    .allows(speaker, server, [&self.whole, &request], now),
                "a request that the server would take is changed: {:?}",
                self.judge
            );
        }
        self.judge
            .hear(speaker, server, (&request, is_whole), &answer, now);
        self.sent.push((request, answer.clone()));
        match answer {
            Answer::Taken(usage) => Ok(usage),
            Answer::Truncated(count) => Ok(Some(count)),
            Answer::Refused(failure, _) => Err(failure),
        }
    }

    pub fn would_be_taken(&self) -> bool {
        let answer = self.server.answer(self.speaker.key, &self.whole);
        matches!(answer, Answer::Taken(_))
    }

    /// Whether something that no fold need cure has befallen the turn.
    pub fn was_disturbed(&self) -> bool {
        let mut faults = self.faults.iter().take(self.sent.len());
        faults.any(Option::is_some) || self.server.objects_to(&self.whole)
    }
}
