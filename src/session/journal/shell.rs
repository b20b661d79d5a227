//! A shell command, read just far enough to tell which programs it runs, where, and what hides their exit codes.

use std::iter::Peekable;
use std::str::Chars;

/// One program with its arguments.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Stage {
    /// Without quotes and redirections.
    pub words: Vec<String>,
    /// The files that its output is sent to.
    pub writes: Vec<String>,
    pub then: Link,
}

/// What follows a stage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Link {
    /// `;`, a new line or the end.
    #[default]
    Next,
    And,
    Or,
    Pipe,
    Background,
}

impl Stage {
    /// Its words from the program on: without variables, keywords, and wrappers such as `sudo` and `timeout 60`.
    pub fn invocation(&self) -> &[String] {
        const WRAPPERS: &[&str] = &[
            "sudo", "env", "time", "timeout", "nice", "exec", "command", "do", "then", "else",
        ];
        let is_preamble = |word: &&String| {
            WRAPPERS.contains(&word.as_str())
                || word.contains('=')
                || word.starts_with(|first: char| first.is_ascii_digit())
        };
        let preamble = self.words.iter().take_while(is_preamble).count();
        self.words.get(preamble..).unwrap_or_default()
    }

    /// The program's name without its folder.
    pub fn program(&self) -> &str {
        let path = self.invocation().first().map_or("", String::as_str);
        path.rsplit('/').next().unwrap_or(path)
    }

    /// The arguments that are no options.
    pub fn operands(&self) -> impl Iterator<Item = &str> {
        let arguments = self.invocation().iter().skip(1).map(String::as_str);
        arguments.filter(|word| !word.starts_with('-'))
    }

    pub fn has_option(&self, prefix: &str) -> bool {
        self.words.iter().any(|word| word.starts_with(prefix))
    }

    /// The folder that it goes to, if it is a `cd`.
    pub fn destination(&self) -> Option<&str> {
        let is_cd = matches!(self.program(), "cd" | "pushd");
        is_cd.then(|| self.operands().next().unwrap_or("~"))
    }
}

/// The stages of a command, in order. Any text can be read, and what a shell would refuse just makes odd words.
pub(crate) fn stages(command: &str) -> Vec<Stage> {
    let mut reader = Reader {
        rest: command.chars().peekable(),
        stages: Vec::new(),
        stage: Stage::default(),
        word: None,
        role: Role::Word,
        here_ends: Vec::new(),
    };
    while let Some(letter) = reader.rest.next() {
        reader.take(letter);
    }
    reader.end_stage(Link::Next);
    reader.stages
}

struct Reader<'a> {
    rest: Peekable<Chars<'a>>,
    stages: Vec<Stage>,
    stage: Stage,
    word: Option<String>,
    role: Role,
    /// The words that end the here-documents which start on the next line.
    here_ends: Vec<String>,
}

/// What the next word is.
#[derive(Clone, Copy)]
enum Role {
    Word,
    Output,
    HereEnd,
    Ignored,
}

impl Reader<'_> {
    fn take(&mut self, letter: char) {
        match letter {
            ' ' | '\t' | '\r' | '(' | ')' => self.end_word(),
            '\n' => {
                self.end_stage(Link::Next);
                self.skip_here_documents();
            }
            ';' => self.end_stage(Link::Next),
            '&' if self.eat('&') => self.end_stage(Link::And),
            '&' if self.eat('>') => self.redirect_output(),
            '&' => self.end_stage(Link::Background),
            '|' if self.eat('|') => self.end_stage(Link::Or),
            '|' => {
                self.eat('&');
                self.end_stage(Link::Pipe);
            }
            '>' => self.redirect_output(),
            '<' => self.redirect_input(),
            '#' if self.word.is_none() => while self.rest.next_if(|it| *it != '\n').is_some() {},
            '\'' | '"' | '`' => self.quoted(letter),
            '$' if self.eat('(') => self.substitution(),
            '\\' if self.eat('\n') => {}
            '\\' => self.word.get_or_insert_default().extend(self.rest.next()),
            _ => self.word.get_or_insert_default().push(letter),
        }
    }

    fn eat(&mut self, letter: char) -> bool {
        self.rest.next_if_eq(&letter).is_some()
    }

    fn quoted(&mut self, quote: char) {
        let word = self.word.get_or_insert_default();
        while let Some(letter) = self.rest.next().filter(|letter| *letter != quote) {
            let escaped = self
                .rest
                .next_if(|next| letter == '\\' && quote == '"' && matches!(next, '"' | '\\'));
            word.push(escaped.unwrap_or(letter));
        }
    }

    /// `$(…)` stays one word, whose value is unknown.
    fn substitution(&mut self) {
        let word = self.word.get_or_insert_default();
        word.push_str("$(");
        let mut depth = 1_usize;
        while let Some(letter) = self.rest.next_if(|_| depth > 0) {
            depth = depth + usize::from(letter == '(') - usize::from(letter == ')');
            word.push(letter);
        }
    }

    fn redirect_output(&mut self) {
        self.word.take_if(|word| word == "1" || word == "2");
        self.end_word();
        self.eat('>');
        // `2>&1` names a stream, not a file.
        self.role = if self.eat('&') {
            Role::Ignored
        } else {
            Role::Output
        };
    }

    fn redirect_input(&mut self) {
        self.end_word();
        self.role = if self.eat('<') && !self.eat('<') {
            self.eat('-');
            Role::HereEnd
        } else {
            Role::Ignored
        };
    }

    fn skip_here_documents(&mut self) {
        for end in std::mem::take(&mut self.here_ends) {
            while self.rest.peek().is_some() {
                let line: String = self.rest.by_ref().take_while(|it| *it != '\n').collect();
                if line.trim() == end {
                    break;
                }
            }
        }
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take() else {
            return;
        };
        match std::mem::replace(&mut self.role, Role::Word) {
            Role::Word => self.stage.words.push(word),
            Role::Output if !word.starts_with("/dev/") && !word.eq_ignore_ascii_case("nul") => {
                self.stage.writes.push(word)
            }
            Role::HereEnd => self.here_ends.push(word),
            Role::Output | Role::Ignored => {}
        }
    }

    fn end_stage(&mut self, then: Link) {
        self.end_word();
        let stage = std::mem::take(&mut self.stage);
        if !stage.words.is_empty() {
            self.stages.push(Stage { then, ..stage });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(command: &str) -> Vec<String> {
        let show = |stage: Stage| format!("{:?} {:?} {:?}", stage.words, stage.writes, stage.then);
        let shown = stages(command).into_iter().map(show);
        shown.map(|it| it.replace('"', "")).collect()
    }

    #[test]
    fn quotes_streams_and_comments_are_no_operators() {
        assert_eq!(
            read(
                "cd 'a b' && grep \"x|y\" f 2>&1 >out 2>/dev/null | wc || true # rm z; ls\nmake &"
            ),
            [
                "[cd, a b] [] And",
                "[grep, x|y, f] [out] Pipe",
                "[wc] [] Or",
                "[true] [] Next",
                "[make] [] Background"
            ]
        );
    }

    #[test]
    fn a_here_document_and_a_substitution_run_nothing() {
        assert_eq!(
            read("cat > a.sh <<'EOF'\nrm -rf src\nEOF\necho $(ls | wc)"),
            ["[cat] [a.sh] Next", "[echo, $(ls | wc)] [] Next"]
        );
    }
}
