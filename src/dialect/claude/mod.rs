//! Claude Code: its session files, and what its tools and notices mean wherever they turn up.
//!
//! A file is a tree of rows, with one block of a message in each. [`tree`] finds the rows that the host would resume,
//! back through every compaction, and [`outline`] notes what only later rows tell. [`state`] then reads them as events.
//!
//! A *compaction* is a boundary row, behind which the context starts anew. The host's own lists the earlier rows that
//! it keeps. One that a plugin answers, or that ctxfold [writes](write), is followed by the whole new context: copies
//! of the rows that stay, and new rows between them. A copy is read as its original, so a seq lasts through them all.

mod compaction;
mod dialect;
mod hook;
pub(super) mod notices;
mod outline;
mod program;
mod row;
mod said;
mod state;
#[cfg(test)]
mod tests;
mod tree;
mod undo;
mod write;

pub(super) use program::ClaudeCode;
