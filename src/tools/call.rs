//! One use of a tool or a slash command, from its words to its answer.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::answer::Answer;
use super::grammar::{self, Order};
use crate::config::Config;
use crate::machine::{Command, Input, Machine, Reply, Ticket};
use crate::session::Log;

/// What the model or the user has called.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum Call {
    /// A tool of the [`Offer`](super::Offer).
    Tool {
        /// Its name.
        name: String,
        /// As the model gave them.
        #[cfg_attr(test, ts(type = "unknown"))]
        arguments: Value,
    },
    /// One of its slash commands.
    Command {
        /// Its name.
        name: String,
        /// What was typed after that.
        line: String,
        /// The time, in milliseconds since 1970.
        now: u64,
    },
}

/// What comes next in a [`Call`].
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum Turn {
    /// A command with a ticket, for the shell to carry out.
    Errand(Box<Command>),
    /// The end.
    Answer(Box<Answer>),
}

impl Call {
    /// Whether it changes the surface from outside a turn, and so must wait for no reply and hold off the next turn.
    pub fn needs_idle(&self, config: &Config) -> bool {
        let changes = matches!(
            self.order(config),
            Ok(Order::Run(Input::Rescue { .. } | Input::Rewind))
        );
        changes && matches!(self, Self::Command { .. })
    }

    /// Starts the call, or goes on with it after the `reply` to its last errand.
    pub fn step(
        &self,
        machine: &mut Machine,
        reply: Option<(Ticket, Reply)>,
        log: &dyn Log,
    ) -> Turn {
        let answer = match (self.order(machine.config()), reply) {
            (_, Some((ticket, reply))) => {
                return self.turn(machine.step(Input::Reply { ticket, reply }, log));
            }
            (Ok(Order::Run(input)), _) => return self.turn(machine.step(input, log)),
            (Ok(Order::Note), _) => Answer::noted(),
            (Ok(Order::Estimate(text)), _) => Answer::estimate(text, machine, log),
            (Ok(Order::Undo(from)), _) => Answer::undo(from, machine, log),
            (Err(cause), _) => Answer::refusal(cause),
        };
        Turn::Answer(answer.into())
    }

    fn order(&self, config: &Config) -> Result<Order, String> {
        match self {
            Self::Tool { name, arguments } => grammar::tool(name, arguments, &config.options),
            Self::Command { name, line, now } => grammar::command(name, line, *now),
        }
    }

    fn turn(&self, command: Command) -> Turn {
        let answer = match self {
            Self::Tool { .. } => Answer::for_the_model(&command),
            Self::Command { .. } => Answer::for_the_user(&command),
        };
        match answer {
            Some(mut answer) => {
                answer.ending = Some(command);
                Turn::Answer(answer.into())
            }
            None => Turn::Errand(command.into()),
        }
    }
}
