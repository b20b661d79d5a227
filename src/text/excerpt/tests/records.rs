//! JSON, XML and tables.

use crate::text::{ExcerptOptions, excerpt};

use super::{about, assert_has, joined, keeping, noun, short};

/// A state that one record has, and a total that is far from the rest.
fn order(n: usize) -> (&'static str, usize) {
    let state = if n == 417 { "disputed" } else { "paid" };
    (state, if n == 233 { 990_000 } else { 10 + n % 70 })
}

fn record(n: usize) -> String {
    let (state, total) = order(n);
    format!(r#"{{"id":"SO-{n}","state":"{state}","total":{total}}}"#)
}

pub fn orders() -> String {
    let records: Vec<String> = (0..600).map(record).collect();
    format!(
        "{{\n\"page\":1,\n\"orders\":[\n{}\n]\n}}\n",
        records.join(",\n")
    )
}

pub fn feed() -> String {
    let cases = joined(500, |n| match n {
        321 => "<case name=\"rounds\"><failure>wanted 9 &amp; got 10</failure></case>\n".into(),
        _ => format!("<case name=\"{}_{n}\"><time>0.1</time></case>\n", noun(n)),
    });
    format!("<?xml version=\"1.0\"?>\n<suite>\n{cases}</suite>\n")
}

#[test]
fn json_gives_its_structure_samples_and_outliers() {
    let wanted = ["600 items", "SO-0", "SO-599", "SO-417", "990000"];
    keeping(&orders(), 700, &wanted);
    assert_has(&short(&orders().replace('\n', ""), 700), &wanted);
    let lines = joined(600, |n| record(n) + "\n");
    keeping(&lines, 700, &["JSON Lines, 600 lines", "SO-417", "990000"]);
}

#[test]
fn json_that_breaks_off_says_so() {
    let whole = orders();
    let short = short(whole.get(..whole.len() - 1000).unwrap(), 700);
    assert_has(&short, &["breaks off", "SO-417"]);
}

#[test]
fn a_structure_that_is_too_long_counts_the_rest() {
    let fields = joined(100, |n| format!("\"{}_{n}\":{n},", noun(n)));
    let lines = joined(20, |n| format!("{{{fields}\"id\":{n}}}\n"));
    assert_has(&short(&lines, 500), &["×20 and "]);
}

#[test]
fn xml_gives_counts_and_rare_elements_with_their_holders() {
    let wanted = ["case ×500", "name=\"rounds\"", "wanted 9 & got 10"];
    keeping(&feed(), 500, &wanted);
    assert_has(
        &short(&feed().replace("<time>0.1</time>", "<time>0.1"), 900),
        &["wanted 9"],
    );
}

#[test]
fn a_table_gives_its_header_size_outliers_and_rows_from_throughout() {
    for (header, delimiter) in [
        ("id,state,total", ","),
        ("id\tstate\ttotal", "\t"),
        ("ID   STATE   TOTAL", "   "),
        ("Id   State   Total\n--   -----   -----", "   "),
    ] {
        let rows = joined(600, |n| {
            let (state, total) = order(n);
            format!("SO-{n}{delimiter}{state}{delimiter}{total}\n")
        });
        let wanted = [
            "3 columns and 600 rows",
            "SO-0",
            "SO-599",
            "SO-417",
            "SO-233",
        ];
        let short = keeping(&format!("{header}\n{rows}"), 700, &wanted);
        assert!(
            (1..6).all(|n| short.contains(&format!("\nSO-{n}"))),
            "{short}"
        );
    }
}

#[test]
fn a_question_picks_a_record() {
    assert!(!short(&orders(), 600).contains("SO-371"));
    assert_has(
        &about(&orders(), "订单 SO-371 的金额是多少？"),
        &[&record(371)],
    );
}

#[test]
fn a_table_reads_the_same_however_a_spreadsheet_saves_it() {
    let table = |start: &str, delimiter: &str, amount: fn(usize) -> String| {
        let rows = joined(600, |n| {
            let (state, total) = order(n);
            format!("SO-{n}|{state}|{}\n", amount(total))
        });
        format!("{start}id|state|total\n{rows}||\n").replace('|', delimiter)
    };
    let notes = [
        "3 columns and 600 rows",
        "total: 10.5 to 990000.5]",
        "SO-417",
        "the greatest total",
    ];
    let grouped = |total: usize| format!("{total},50").replace("990000", "990.000");
    for text in [
        table("", ",", |total| format!("{total}.5")),
        table("", ",", |total| {
            format!("\"{total}.50\"").replace("990000", "990,000")
        }),
        table("", ";", |total| format!("{total},5")),
        table("sep=;\nOrders of May||\n||\n", ";", grouped),
        table("", "\t", grouped),
        table("", ", ", |total| format!("${total}.5")),
        table("", ";", |total| format!("{total},50 €")).replace('\n', ";\n"),
    ] {
        keeping(&text, 700, &notes);
    }
    assert_has(
        &short(&table("", ";", grouped).replace('\n', "\r"), 700),
        &notes,
    );
}

#[test]
fn a_number_and_a_tab_start_a_line_of_code_or_a_row() {
    let numbered = |line: fn(usize) -> String| {
        let text: String = (1..900).map(|it| format!("{it}\t{}\n", line(it))).collect();
        excerpt(&text, &ExcerptOptions::new(400))
    };
    let code = numbered(|it| match it % 2 {
        1 => format!("def step_{it}(total):"),
        _ => format!("\treturn total + {it}"),
    });
    assert!(code.contains("source code with"), "{code}");
    let table = numbered(|it| format!("crate {}\t{}", it % 7, it * 3));
    assert!(table.contains("a table of 3 columns"), "{table}");
}
