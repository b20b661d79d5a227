//! Fits a request body to a window: `cargo run --example conversation < request.json > fitted.json`.

use ctxfold::{Conversation, Setup};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let request = std::io::read_to_string(std::io::stdin())?;
    let mut conversation = Conversation::new(Setup::default().window(32_000));
    if let Some(outcome) = conversation.fit(request)?.outcome {
        eprintln!("{}", outcome.message);
    }
    print!("{}", conversation.body());
    Ok(())
}
