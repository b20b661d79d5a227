//! Fuzz targets, and the simulated agent, server and hosts that they share. See `docs/internals/fuzzing.md`.

pub mod agent;
pub mod apart;
pub mod arrays;
pub mod claude;
pub mod codex;
pub mod damage;
pub mod dsh;
pub mod replies;
pub mod script;
pub mod seeded;
pub mod server;
mod setup;
pub mod shell;
pub mod sized;
pub mod targets;
mod trace;
mod truncation;
pub mod world;

pub use seeded::noise;
