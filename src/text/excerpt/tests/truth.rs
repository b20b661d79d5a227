//! An excerpt claims nothing that the text does not show.

use super::{about, assert_has, ci_log, joined, noun, short};

#[test]
fn indentation_and_brackets_stay_and_a_shortened_rule_shows_it() {
    let line = format!("{}error: deep ))))))", " ".repeat(40));
    let short = short(&ci_log(&format!("{line}\n{}", "=".repeat(70))), 600);
    assert_has(&short, &[&format!("\n{line}\n===…===\n")]);
}

#[test]
fn short_indented_lines_are_priced_with_their_indentation() {
    let keys = joined(200, |n| format!("{}rate{n}:\n", "  ".repeat(1 + n % 9)));
    let short = short(
        &joined(9, |n| format!("---\nkind: K{n}\nspec:\n{keys}")),
        1000,
    );
    // Each is four tokens: the indentation, the word, the number and the end.
    assert!(
        (150..200).contains(&short.matches("rate").count()),
        "{short}"
    );
}

#[test]
fn the_notice_names_only_what_was_removed() {
    for (start, notice) in [
        ("", "left out]"),
        ("\x1b[1m", "left out, and colours]"),
        ("10:00:00 ", "left out, and times]"),
    ] {
        let text =
            joined(900, |n| format!("{start}Compiling part{n}\n")) + "error: could not compile";
        assert_has(&short(&text, 150), &[notice]);
    }
}

#[test]
fn a_commit_is_not_kept_without_its_revert() {
    let subject = |n: usize| format!("Move the {} to the {}", noun(n), noun(n / 24));
    let text = joined(576, |n| match n {
        150..450 if n % 3 == 0 => format!(
            "{:07x} Revert \"{}\"\n",
            0xabc0000 + n,
            subject(575 - (n - 150) / 3)
        ),
        _ => format!("{:07x} {}\n", 0xabc0000 + n, subject(n)),
    });
    for tokens in [200, 400, 900] {
        let short = short(&text, tokens);
        let kept = (476..576).filter(|n| {
            short.contains(&format!(" {}\n", subject(*n))) || short.ends_with(&subject(*n))
        });
        let reverts: Vec<String> = kept.map(|n| format!("Revert \"{}\"", subject(n))).collect();
        assert!(!reverts.is_empty(), "{short}");
        assert_has(
            &short,
            &reverts.iter().map(String::as_str).collect::<Vec<_>>(),
        );
    }
}

#[test]
fn a_step_that_is_asked_for_comes_with_what_took_it_back() {
    let noise = joined(900, |n| format!("Compiling part{n}\n"));
    for (step, reversal) in [
        (
            "commit 4f2a9c1d77e0b3a5 adds the zebra",
            "This reverts commit 4f2a9c1.",
        ),
        (
            "applied 0042_add_tax for the zebra",
            "Rolled back 0042_add_tax",
        ),
        (
            "placed SO-4711 for the zebra",
            "order SO-4711 was cancelled",
        ),
        ("发布 v2.4.1 zebra", "已回滚 v2.4.1"),
    ] {
        let text = format!("{noise}{step}\n{noise}{reversal}\n{noise}");
        assert_has(&about(&text, "What of the zebra?"), &[step, reversal]);
    }
}

#[test]
fn a_table_that_is_dropped_later_says_so() {
    let text = super::parts::dump().replace(
        "DROP TABLE IF EXISTS tenant;",
        "DROP TABLE IF EXISTS coupon;",
    );
    assert_has(
        &short(&text, 500),
        &["CREATE TABLE coupon", "DROP TABLE IF EXISTS coupon"],
    );
}

#[test]
fn a_cancelled_row_does_not_take_its_table_back() {
    let text = joined(11, |n| {
        let rows = joined(200, |row| format!("({row},'cancelled'),"));
        format!("CREATE TABLE t_{n} (\n  id INT\n);\nINSERT INTO t_{n} VALUES {rows}(0,'');\n")
    });
    let short = short(&text, 400);
    assert_eq!(short.matches("CREATE TABLE").count(), 11, "{short}");
}

#[test]
fn a_cell_cannot_pose_as_a_marker_through_a_remark() {
    let state = |n| {
        if n == 300 {
            "\x07[… lines 9-3]"
        } else {
            "paid"
        }
    };
    let short = short(&joined(600, |n| format!("SO-{n},{},{n}\n", state(n))), 500);
    assert!(
        short.contains("SO-300") && !short.contains("[… lines 9-3") && !short.contains('\x07'),
        "{short}"
    );
}
