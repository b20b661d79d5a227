//! Plays saved inputs with no fuzzer: `replay TARGET FILE...`.

use ctxfold_fuzz::targets;

fn main() {
    let mut arguments = std::env::args().skip(1);
    let target = targets::named(&arguments.next().expect("a target"));
    for file in arguments {
        target(&std::fs::read(&file).expect("a file"));
        println!("{file}: every promise is kept");
    }
}
