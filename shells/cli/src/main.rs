//! The `ctxfold` command line.

use std::io::{self, Read};

use clap::Parser;
use ctxfold::text::{self, Classifier, ExcerptOptions, Failure};
use serde_json::json;

#[derive(Parser)]
enum Cli {
    /// Name the cause of an error text
    Classify {
        #[arg(long)]
        status: Option<u16>,
        #[arg(long)]
        code: Option<String>,
        #[arg(long)]
        json: bool,
    },
    /// Count the tokens in a text
    Estimate {
        #[arg(long)]
        json: bool,
    },
    /// Print the excerpt of a text
    Excerpt {
        file: Option<std::path::PathBuf>,
        #[arg(long)]
        tokens: u64,
    },
}

fn main() -> io::Result<()> {
    let cli = Cli::parse();
    let mut bytes = Vec::new();
    match &cli {
        Cli::Excerpt { file: Some(file), .. } => std::fs::File::open(file)?.read_to_end(&mut bytes)?,
        _ => io::stdin().read_to_end(&mut bytes)?,
    };
    match cli {
        Cli::Classify { status, code, .. } => {
            let failure = Failure { message: String::from_utf8_lossy(&bytes).into_owned(), code, status };
            println!("{}", json!(Classifier::default().classify(&failure)));
        }
        Cli::Estimate { .. } => println!("{}", json!({ "tokens": text::estimate(&bytes) })),
        Cli::Excerpt { tokens, .. } => println!("{}", text::excerpt(&bytes, &ExcerptOptions::new(tokens))),
    }
    Ok(())
}
